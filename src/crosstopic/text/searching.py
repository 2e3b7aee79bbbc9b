"""Text as a search compares it: without case, accents or the differences between apostrophes."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# What replaces what, after decomposing and lowering. The report's script gets these too, so JavaScript must read them.
FOLDS = (
    ("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\u0640\u00ad]", ""),  # accents, vowel points, soft hyphens
    ("[’‘ʼʻ`]", "'"),
    ("ß", "ss"),
    ("ς", "σ"),
)


def fold(texts: Any) -> Any:
    """An Arrow array of texts."""
    texts = pa.array(texts, pa.large_string())
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return pc.replace_substring(pc.ascii_lower(texts), "`", "'")
    texts = pc.utf8_lower(pc.utf8_normalize(texts, "NFKD"))
    for pattern, plain in FOLDS:
        texts = pc.replace_substring_regex(texts, pattern, plain)
    return texts


def search_words(query: str) -> list[str]:
    return list(fold([query])[0].as_py().split())
