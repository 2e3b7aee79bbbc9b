"""Documents as words or items. Raw text is let go of as soon as it is tokenised."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.errors import InputError
from crosstopic.inference.sparse import group_matrix, spans
from crosstopic.io.cells import embeddings
from crosstopic.io.documents import place, refuse, source_rows
from crosstopic.io.sources import Reader
from crosstopic.limits import LARGEST_COUNT, check_languages
from crosstopic.matching.languages import keep_ids_apart, name_domains, with_languages
from crosstopic.models.views import Floats, Ints, Sparse
from crosstopic.parameters import are_counts, count_matrix, is_matrix
from crosstopic.text.encoders import encode
from crosstopic.text.languages import UNDETERMINED, spell_languages
from crosstopic.text.words import Splitter, Tokenised, concatenate, tokenise
from crosstopic.workers import in_workers

EXCERPTS = 1500  # documents of each language whose beginnings are kept, for the report
EXCERPT_LENGTH = 240
WORTH_WORKERS = 20_000_000  # characters in the first batches. Fewer are done before a worker has started


def word_hashes(words: Sequence[str]) -> Ints:
    """Numbers that are the same in every process."""
    digests = (hashlib.blake2s(word.encode(errors="replace"), digest_size=8).digest() for word in words)
    return np.frombuffer(b"".join(digests), "<i8")


@dataclass(frozen=True)
class Documents:
    """Documents in input order.

    Attributes:
        table: `id, language, label, excerpt, source, row`, a `fingerprint` that copies share, the `name` of the
            file or folder, `numbered` where the id is the row's number, and `identified` where the language is
            by the text.
        content: the words of each, in order, or its items.
        amounts: for counts, the count of each entry of `content`. None for text.
        vectors: document × dimension, with zeros where there is none.
        widths: each language's columns, if the counts came as matrices, whose items have no names.
        spoken: for a name such as `shop-a`, the language that its texts are in.
    """

    table: pd.DataFrame
    content: Tokenised
    amounts: Ints | None
    vectors: Floats
    widths: dict[str, int] | None = None
    spoken: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def languages(self) -> list[str]:
        return list(self.table["language"])

    @property
    def entries(self) -> Sparse:
        """Document × word, with an entry for each token or row of the input."""
        amounts = np.ones(len(self.content.tokens), np.int32) if self.amounts is None else self.amounts
        return sparse.csr_array((amounts, self.content.tokens, self.content.starts), self.content.shape)

    def check_columns(self, labels: str | None, vectors: str | None) -> None:
        """Refuse the name of a column of labels or of vectors that brought none."""
        for column, found in ((labels, any(self.table["label"])), (vectors, self.vectors.size)):
            if column and not found:
                raise InputError(f"The input has no column `{column}`, or nothing in it. Check its name.")

    def rows(self, rows: Ints) -> Documents:
        table, content = self.table.iloc[rows].reset_index(drop=True), self.content.rows(rows)
        amounts = None if self.amounts is None else self.amounts[spans(self.content.starts, rows)[0]]
        return replace(self, table=table, content=content, amounts=amounts, vectors=self.vectors[rows])


def _each(cells: pd.Series, function: Any) -> Any:
    """A function of each cell, computed once for each distinct one."""
    codes, values = pd.factorize(cells.to_numpy())
    return np.asarray(function(pd.Series(values, dtype=object)))[codes]


def _stripped(cells: pd.Series) -> Any:
    return _each(cells, lambda values: values.str.strip())


def _items(rows: pd.DataFrame) -> Documents:
    """Each run of rows with one language and id is a document, until `gather` adds up those that recur."""
    cells = rows["count"] if "count" in rows else pd.Series("", rows.index)
    unclear = _each(cells, lambda values: values.str.fullmatch(r"\s*[1-9]\d{0,2}\.000\s*"))
    refuse(rows, unclear, "the count may mean units or thousands. Write digits only.")
    numbers = _each(cells, lambda values: pd.to_numeric(values.str.strip().replace("", "1"), errors="coerce"))
    problem = f"the count is not a whole number from 0 to {LARGEST_COUNT:,}. Write digits only."
    refuse(rows, ~are_counts(numbers), problem)
    columns, items = pd.factorize(_stripped(rows["item"]))
    names = rows[["language", "id", "label", "embedding"]].to_numpy()
    starts = np.flatnonzero(np.r_[True, (names[1:] != names[:-1]).any(1)])
    content = Tokenised(columns.astype(np.int32), np.r_[starts, len(rows)], list(items))
    amounts = np.where(items[columns] == "", 0, numbers).astype(np.int32)
    firsts = rows.iloc[starts]
    return Documents(firsts.assign(excerpt="", fingerprint=0), content, amounts, embeddings(firsts))


def excerpt(text: str) -> str:
    return " ".join(text[:EXCERPT_LENGTH].split()) + "…" * (len(text) > EXCERPT_LENGTH)


def check_of(beginning: str) -> int:
    """One byte of an `excerpt`'s hash, or −1 for none. It tells whether a text is the same, and nothing of the text."""
    return int(word_hashes([beginning])[0] & 0xFF) if beginning else -1


def _texts(rows: pd.DataFrame, split: Splitter) -> Documents:
    texts, groups = rows["text"].to_numpy(), rows.groupby("language").indices
    content = concatenate(split(texts[some], language) for language, some in groups.items())
    content = content.rows(np.argsort(np.concatenate(list(groups.values()))))
    fingerprints = np.diff(np.r_[0, np.cumsum(word_hashes(content.words)[content.tokens])][content.starts])
    vectors, excerpts = embeddings(rows), np.full(len(rows), "", object)
    fingerprints += vectors.view(np.int32) @ word_hashes(list(map(str, range(vectors.shape[1]))))
    for some in groups.values():
        lowest = some[np.argsort(fingerprints[some], kind="stable")[:EXCERPTS]]
        excerpts[lowest] = [excerpt(text) for text in texts[lowest]]
    vectors = np.stack(rows["encoded"].to_list()) if "encoded" in rows else vectors
    return Documents(rows.assign(excerpt=excerpts, fingerprint=fingerprints), content, None, vectors)


def named_rows(rows: pd.DataFrame, known: Mapping[str, float]) -> pd.DataFrame:
    """A batch with its ids and labels tidied, and with languages."""
    rows = rows.assign(**{name: pd.Series(_stripped(rows[name]), rows.index, object) for name in ("id", "label")})
    refuse(rows, rows["id"] == "", "the id is empty. Fill it in, or choose another column with --id-column.")
    _check_languages(rows)
    return with_languages(rows, known)


def _from_rows(rows: pd.DataFrame, split: Splitter, known: Mapping[str, float]) -> Documents:
    rows = named_rows(rows, known)
    found = _texts(rows, split) if "text" in rows else _items(rows)
    kept = ["id", "language", "label", "excerpt", "fingerprint", "numbered", "identified", "name", "source", "row"]
    return replace(found, table=found.table[kept])


def _check_languages(table: pd.DataFrame) -> None:
    check_languages(table["language"].unique(), table["source"].iloc[-1])


def _from_matrices(matrices: Mapping[Any, Any], known: Sequence[str]) -> Documents:
    blocks = list(map(count_matrix, matrices.values()))
    names, sizes = spell_languages(list(map(str, matrices)), known), [block.shape[0] for block in blocks]
    numbers = np.concatenate([np.arange(1, size + 1) for size in sizes])
    cells = {"id": list(map(str, numbers.tolist())), "language": np.repeat(np.array(names, object), sizes)}
    table = pd.DataFrame(cells | {"label": "", "excerpt": "", "source": "The input"}, dtype=object)
    content = concatenate(Tokenised(b.indices, b.indptr, list(map(str, range(b.shape[1])))) for b in blocks)
    amounts = np.concatenate([block.data for block in blocks], dtype=np.int32, casting="unsafe")
    widths = {name: int(block.shape[1]) for name, block in zip(names, blocks, strict=True)}
    table = table.assign(fingerprint=0, numbered=True, row=numbers, name="", identified=False)
    return Documents(table, content, amounts, np.zeros((len(table), 0), np.float32), widths)


def _check_encodable(encoder: str | None, *, has_text: bool) -> None:
    if encoder and not has_text:
        raise InputError("An encoder needs texts, and the input has counts of items. Leave the encoder out.")


def _encoded(rows: pd.DataFrame, encoder: str | None) -> pd.DataFrame:
    _check_encodable(encoder, has_text="text" in rows)
    return rows.assign(encoded=list(encode(encoder, rows["text"].to_list()))) if encoder else rows


def document_batches(
    data: Any,
    reader: Reader,
    known: Mapping[str, float] | None = None,
    split: Splitter = tokenise,
    encoder: str | None = None,
) -> Iterator[Documents]:
    """Batches for `gather`, from files, a table, texts or a count matrix, or from a dict of those by language.

    A large input is tokenised on all cores. `known` are a fitted model's languages, with their shares.
    """
    known = known or {}
    matrices = data if isinstance(data, Mapping) else {next(iter(known)) if len(known) == 1 else UNDETERMINED: data}
    if matrices and all(map(is_matrix, matrices.values())):
        _check_encodable(encoder, has_text=False)
        yield _from_matrices(matrices, list(known))
        return
    tables = (_encoded(rows, encoder) for rows in source_rows(data, reader))
    head = list(islice(tables, 4))
    if not head:
        raise InputError("The input has no documents. Add rows under the header.")
    large = len(head) > 1 and sum(sum(map(len, rows.get("text", ()))) for rows in head) > WORTH_WORKERS
    yield from in_workers(_from_rows, ((rows, split, known) for rows in chain(head, tables)), large=large)


def _stacked_vectors(parts: Sequence[Documents]) -> Floats:
    width = max(part.vectors.shape[1] for part in parts)
    for part in (part for part in parts if part.vectors.shape[1] not in (0, width)):
        refuse(part.table, part.vectors.any(1), f"the embedding does not have {width} numbers, as others do.")
    return np.vstack([part.vectors if part.vectors.size else np.zeros((len(part), width), "f") for part in parts])


def _added_up(documents: Documents, numbers: Ints) -> Documents:
    """One document for all those with the same number. Its label and embedding may be on any of them."""
    adding = group_matrix(numbers, numbers.max() + 1)
    counts, table = adding @ documents.entries, documents.table
    labels = table["label"].where(table["label"] != "").groupby(numbers).first().fillna("")
    clash = (table["label"] != "") & (table["label"] != labels.to_numpy()[numbers])
    refuse(table, clash, "its document has another label. Keep one.")
    table = table.drop_duplicates(["language", "id"]).assign(label=labels.to_numpy()).reset_index(drop=True)
    content = Tokenised(counts.indices, counts.indptr, documents.content.words)
    return Documents(table, content, counts.data, adding.astype(np.float32) @ documents.vectors)


def named_table(parts: Sequence[pd.DataFrame], known: Sequence[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """Batches as one table, with its final languages and ids. Also returns `Documents.spoken`."""
    table = pd.concat(parts, ignore_index=True)
    spoken = name_domains(table) if not known else {}
    table["language"] = pd.Series(spell_languages(table["language"].tolist(), known), dtype=object)
    _check_languages(table)
    numbered = table["numbered"].to_numpy(bool)
    if len(parts) > 1 and table[numbered].duplicated(["language", "id"]).any():  # a language is in several files
        table.loc[numbered, "id"] = list(map(str, np.flatnonzero(numbered) + 1))
    keep_ids_apart(table)
    return table, spoken


def gather(batches: Iterable[Documents], known: Sequence[str] = ()) -> Documents:
    """All the documents, with each language spelled one way: as in `known`, if it is there."""
    parts, no_words = list[Documents](), Tokenised(np.zeros(0, np.int32), np.zeros(1, np.int32), [])

    def contents() -> Iterator[Tokenised]:
        for part in batches:  # whose own lists of words would together outweigh the tokens
            parts.append(replace(part, content=no_words))
            yield part.content

    content = concatenate(contents())
    if len({part.amounts is None for part in parts}) > 1:
        raise InputError("Some inputs hold texts and others counts of items. Give all in one form.")
    table, spoken = named_table([part.table for part in parts], known)
    amounts = [part.amounts for part in parts if part.amounts is not None]
    counts = np.concatenate(amounts) if amounts else None
    documents = Documents(table, content, counts, _stacked_vectors(parts), parts[0].widths, parts[0].spoken | spoken)
    repeated = table.duplicated(["language", "id"])
    if repeated.any() and amounts:
        return _added_up(documents, table.groupby(["language", "id"], sort=False).ngroup().to_numpy())
    if repeated.any():
        second = table[repeated].iloc[0]
        first = table[(table["language"] == second["language"]) & (table["id"] == second["id"])].iloc[0]
        raise InputError(
            f"{place(first)} and {place(second)} both have the id {second['id']!r} in {second['language']}. "
            "Give each document of a language its own id, or choose another column with --id-column."
        )
    return documents
