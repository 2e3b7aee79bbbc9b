"""The embedded sample's records in each of the catalogue formats."""

from xml.sax.saxutils import escape

from pymarc import Field, Indicators, Record, Subfield, record_to_xml

CODES = {"en": "eng", "de": "ger", "ja": "jpn"}
OAI = '<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/" {}><ListRecords>{}</ListRecords></OAI-PMH>'


def field(tag, *subfields, indicators="  "):
    return Field(tag, Indicators(*indicators), [Subfield(one[0], one[1:]) for one in subfields])


def marc_record(row):
    """`row` has `id, language, title, abstract, keywords`, of which the last are separated by semicolons."""
    record = Record(leader="00000nam a2200000 i 4500")
    record.add_field(Field("001", data=row.id), Field("008", data=" " * 35 + CODES[row.language] + " d"))
    record.add_field(field("100", "aMüller, Anna,", "eauthor."), field("245", f"a{row.title} /", "cAnna Müller."))
    record.add_field(field("520", f"a{row.abstract}"))
    record.add_field(
        *(field("650", f"a{name.title()}.", f"0{name}", indicators=" 7") for name in row.keywords.split(";") if name)
    )
    record.add_field(field("999", "alocal <&> data"))
    return record


def _dublin_core(row):
    values = [
        ("title", row.title),
        ("creator", "Müller, Anna"),
        ("description", row.abstract),
        ("language", row.language),
    ]
    values += [("subject", name) for name in row.keywords.split(";")]
    return "<oai_dc:dc>" + "".join(f"<dc:{tag}>{escape(text)}</dc:{tag}>" for tag, text in values) + "</oai_dc:dc>"


def _harvested(row, metadata):
    return f"<record><header><identifier>{row.id}</identifier></header><metadata>{metadata}</metadata></record>\n"


def _bibtex(row):
    fields = {"Title": f"{{{row.title}}}", "author": r"M{\"u}ller, Anna", "abstract": row.abstract}
    fields |= {"language": row.language, "keywords": row.keywords.replace(";", ", ")}
    return f"@book{{{row.id},\n" + "".join(f"  {name} = {{{text}}},\n" for name, text in fields.items()) + "}\n\n"


def _ris(row):
    tags = [("TY", "BOOK"), ("ID", row.id), ("TI", row.title), ("AU", "Müller, Anna"), ("AB", row.abstract)]
    tags += [("LA", row.language), *(("KW", name) for name in row.keywords.split(";")), ("ER", "")]
    return "".join(f"{tag}  - {text}\r\n" for tag, text in tags) + "\r\n"


def exports(table):
    """Each file's name and bytes."""
    rows = list(table.itertuples())
    xml = [record_to_xml(marc_record(row), namespace=True).decode() for row in rows]
    prefixes = 'xmlns:oai_dc="http://www.openarchives.org/OAI/2.0/oai_dc/" xmlns:dc="http://purl.org/dc/elements/1.1/"'
    deleted = '<record><header status="deleted"><identifier>gone</identifier></header></record>'
    texts = {
        "marc.xml": '<collection xmlns="http://www.loc.gov/MARC21/slim">' + "".join(xml) + "</collection>",
        "oai-marc.xml": OAI.format("", deleted + "".join(map(_harvested, rows, xml, strict=True))),
        "oai-dc.xml": OAI.format(prefixes, "".join(_harvested(row, _dublin_core(row)) for row in rows) + deleted),
        "records.bib": "% exported\n" + "".join(map(_bibtex, rows)),
        "records.ris": "\ufeff" + "".join(map(_ris, rows)),
    }
    binary = b"".join(marc_record(row).as_marc() for row in rows)
    return {"records.mrc": binary} | {name: text.encode() for name, text in texts.items()}
