"""The names of languages."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

UNDETERMINED = "und"  # BCP 47's tag, for texts and labels that come with no language
_TAG = re.compile(r"[a-z]{2,3}(-(latn|cyrl|arab|deva|han[st]))?(-([a-z]{2}|\d{3}))?")


def language_key(name: str) -> str:
    """What two spellings of one language's name share: `EN`, `en` and `en ` are one language."""
    return unicodedata.normalize("NFC", name).strip().casefold().replace("_", "-")


def spell_languages(names: Sequence[str], known: Iterable[str] = ()) -> list[str]:
    """The names with one spelling for each language: the known one, or else its commonest."""
    spellings = {language_key(name): name for name in known}
    ranked = sorted(Counter(names).items(), key=lambda item: (-item[1], item[0].swapcase()))
    spelled = {name: spellings.setdefault(language_key(name), name.strip()) for name, _ in ranked}
    return [spelled[name] for name in names]


def is_tag(name: str) -> bool:
    """Whether a name is a BCP 47 tag with a two-letter language, like `pt-BR`, and not one like `new` or `my_shop1`."""
    return bool(_TAG.fullmatch(language_key(name))) and len(without_variety(name)) == 2


def without_variety(language: str) -> str:
    """The tag without its script or region: `pt` for `pt-BR`."""
    return language_key(language).partition("-")[0]


def primary_language(language: str) -> str:
    """The language whose stemmer and stop words serve this one. The two Norwegians share theirs."""
    return "no" if (primary := without_variety(language)) in ("nb", "nn") else primary


def read_as(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each name if it is known, or else the first known variety of its language if there is one: `en` for `en-GB`."""
    tags = {name: primary_language(name) for name in {*known, *names} if _TAG.fullmatch(language_key(name))}
    varieties = {tags[name]: name for name in reversed(known) if name in tags}
    chosen = {name: varieties.get(language, name) for name, language in tags.items() if name not in known}
    return [chosen.get(name, name) for name in names]
