"""The text of a file that is one document."""

from collections.abc import Callable
from threading import Lock
from zipfile import BadZipFile

from crosstopic.errors import InputError
from crosstopic.io.files import DamagedError, File, check_size, open_archive, open_bytes, read_text
from crosstopic.limits import LARGEST_FILE, LONGEST_DOCUMENT

_INLINE = ["a", "abbr", "b", "cite", "code", "em", "font", "i", "mark", "small", "span", "strong", "sub", "u", "wbr"]
_PDFIUM = Lock()  # which is not safe for threads


def _plain(file: File) -> str:
    if (text := read_text(file, LONGEST_DOCUMENT)).startswith(("FN Clarivate", "FN Thomson")):
        raise InputError(f"{file} is Web of Science's plain text. Export it as a tab-delimited file.")
    return text


def _page_text(page: str) -> str:
    """The title and then the body, with a line for each block, and without scripts or menus."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(page)
    tree.strip_tags(["script", "style", "noscript", "template", "nav", "footer", "svg"])
    tree.unwrap_tags(_INLINE)
    tree.merge_text_nodes()
    lines = (" ".join(line.split()) for line in tree.text(separator="\0").split("\0"))
    return "\n".join(filter(None, lines))


def _html(file: File) -> str:
    return _page_text(_plain(file))


def _markdown(file: File) -> str:
    from markdown_it import MarkdownIt

    return _page_text(MarkdownIt().render(_plain(file)))


def _pdf(file: File) -> str:
    from pypdfium2 import PdfDocument, PdfiumError

    pages, size = [], 0
    with open_bytes(file, LARGEST_FILE) as content, _PDFIUM:
        try:
            with PdfDocument(content.read()) as document:
                for page in document:
                    pages.append(page.get_textpage().get_text_bounded())
                    page.close()
                    check_size(file, size := size + len(pages[-1]), LONGEST_DOCUMENT)
        except PdfiumError as error:
            raise DamagedError(f"{file} is not a PDF that can be opened ({error}). Save it again.") from error
    # pdfium has a mark for the hyphen that splits a word at the end of a line.
    return "\n".join(pages).replace("\r\n", "\n").replace("\x02", "").replace("\ufffe", "")


def _docx(file: File) -> str:
    """Paragraphs in reading order, with those of tables and text boxes."""
    import docx
    from docx.oxml.ns import qn

    with open_bytes(file, LARGEST_FILE) as content:
        try:
            open_archive(file, content)
            parts = docx.Document(content).element.body.iter(qn("w:p"), qn("w:r"))
        except InputError:
            raise
        except (BadZipFile, KeyError, SyntaxError, ValueError) as error:
            raise DamagedError(f"{file} is not a valid .docx file ({error}). Save it again.") from error
        text = "".join("\n" if part.tag == qn("w:p") else part.text for part in parts)
    check_size(file, len(text), LONGEST_DOCUMENT)
    return text.strip()


READERS: dict[str, Callable[[File], str]] = {".txt": _plain, ".text": _plain, ".pdf": _pdf, ".docx": _docx}
READERS |= dict.fromkeys([".html", ".htm", ".xhtml"], _html) | dict.fromkeys([".md", ".markdown"], _markdown)
