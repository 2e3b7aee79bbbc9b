"""The names of languages. langcodes resolves them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

import langcodes

UNDETERMINED = "und"  # BCP 47's tag, for texts and labels that come with no language
_TAG = re.compile(r"([a-z]{2,3})(-[a-z]{4})?(-([a-z]{2}|\d{3}))?")
# What catalogues and social media write for no language, for several, or for a text of links and hashtags alone.
_NONE = {"", UNDETERMINED, "mul", "mis", "zxx", "unknown", "undetermined", "undefined", "other", "n/a", "null", "-"}
_NONE |= {"nan", "none", "?", "unspecified", "(other)", "qam", "qct", "qht", "qme", "qst"}
_RIGHT_TO_LEFT = {"Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm", "Rohg", "Mand", "Samr"}
_SEVERAL = re.compile(r"\s*(?:[;,/+]|\|+)\s*|(?<=\b[a-z]{3}) (?=[a-z]{3}\b)")
_WRAPPING = re.compile(r"""[\[\]'"]|https?://\S*/|(?i:\.utf-?8)|[ .]+$""")  # of a list, an authority's URI, or a locale


def folded(name: str) -> str:
    """`EN`, `en` and `en ` alike."""
    return unicodedata.normalize("NFKC", name).strip().casefold().replace("_", "-")


def _named(name: str) -> langcodes.Language | None:
    """By its own name, or its name in a major language. Among all languages' names for it are many common words."""

    def find(language: str | None = None) -> langcodes.Language | None:
        with suppress(LookupError):
            return langcodes.find(name, language)
        return None

    found = find() if len(name.encode()) > 3 and not re.search(r"[\d/]", name) else None
    again = map(find, ("en", found.language, "de", "es", "fr") if found else ())
    return found if found and any(one and one.language == found.language for one in again) else None


@lru_cache(1024)
def _parsed(name: str) -> langcodes.Language | None:
    """The language of a tag or a name. Most three letters are some language's code, so it must also be one in use."""
    if _TAG.fullmatch(name := folded(name)):
        found = langcodes.get(name) if langcodes.tag_is_valid(name) else None
    elif (found := _named(name)) and "(" not in name and found == _named(name.replace("-", " ").rpartition(" ")[0]):
        return None  # langcodes passes over last words, and "English news" is the user's own name
    if not (found and (code := found.prefer_macrolanguage().language)):
        return None
    return found.prefer_macrolanguage() if len(code) == 2 or langcodes.get(code).speaking_population() else None


def script_of(language: str) -> str | None:
    """The script that a tag names, or else the usual one of its language and region."""
    return langcodes.get(language).maximize().script


def language_of(name: str) -> str | None:
    """The tag of a language by any of its codes and names, or None for a name such as `shop-a`.

    Regions go, and a script stays if it is not the usual one: `en` for `en-US`, and `zh-Hant` for `zh-TW`.
    """
    if not (found := _parsed(name)):
        return None
    code = {"nb": "no", "fil": "tl"}.get(str(found.language), str(found.language))
    return code if (script := script_of(str(found))) == script_of(str(found.language)) else f"{code}-{script}"


@lru_cache(1024)
def english_name(language: str) -> str:
    """ "Amharic" for `am`. A name of the user's own stays."""
    if language == UNDETERMINED:
        return "Unknown language"
    return langcodes.get(tag).display_name() if (tag := language_of(language)) else language


def marc_code(language: str) -> str:
    """Three letters, as catalogues have them: `ger` for `de`. It is "" for a name of the user's own."""
    with suppress(LookupError):
        return langcodes.get(tag).to_alpha3("B") if (tag := language_of(language)) else ""
    return ""


def direction(text: str, language: str = "") -> str:
    """ "rtl" or "ltr": by the language, or by most of the letters. The first letter may be that of a foreign name."""
    kinds = Counter(map(unicodedata.bidirectional, text[:300]))
    right, script = kinds["R"] + kinds["AL"], (tag := language_of(language)) and script_of(tag)
    return "rtl" if right > kinds["L"] or (right and script in _RIGHT_TO_LEFT) else "ltr"


@lru_cache(1024)
def language_key(name: str) -> str:
    """What all names of one language share. A name that gives none, or gives several, is `und`."""
    if folded(name) in _NONE:
        return UNDETERMINED
    if language := language_of(bare := _WRAPPING.sub("", name)):
        return language
    listed = {language_of(part) or "" for part in _SEVERAL.split(bare.strip())}
    return folded(name) if "" in listed else listed.pop() if len(listed) == 1 else UNDETERMINED


def is_tag(name: str) -> bool:
    """Whether a name is a tag with a current two-letter language, like `pt-BR`, and not `iw`, `ger` or `my_shop1`."""
    tag = _TAG.fullmatch(folded(name))
    return bool(tag and len(tag[1]) == 2 and primary_language(name) == primary_language(language_of(name) or ""))


@lru_cache(1024)
def given_tag(name: str) -> str:
    """In lower case, the name if it is a tag, and otherwise its key."""
    return folded(name if is_tag(name) else language_key(name))


def primary_language(language: str) -> str:
    """The language whose stemmer and stop words serve this one. The two Norwegians share theirs."""
    return "no" if (primary := folded(language).partition("-")[0]) in ("nb", "nn") else primary


def closest(name: str, known: Sequence[str]) -> str | None:
    """The known name of this language, or else that of a variety of it, such as another script."""
    for key in (folded, language_key, lambda name: primary_language(language_of(name) or "")):
        if (wanted := key(name)) and (found := next((other for other in known if key(other) == wanted), None)):
            return found
    return None


def spell_languages(names: Sequence[str], known: Iterable[str] = ()) -> list[str]:
    """The names with one spelling for each language: a `known` one, or the one tag that was given, or its key."""
    known, given = list(known), defaultdict(list)
    for name, _ in sorted(Counter(names).items(), key=lambda item: (-item[1], item[0].swapcase())):
        given[language_key(name)].append(name)
    spelled = dict[str, str]()
    for key, some in given.items():
        as_written = is_tag(some[0]) and len(set(map(folded, some))) == 1
        own = some[0].strip() if as_written or not (key == UNDETERMINED or language_of(key)) else key
        spelled |= {name: closest(name, known) or own for name in some}
    return [spelled[name] for name in names]
