"""Tell a keyword's URI from a text."""

import re

BRACKETED = re.compile(r"<[a-z][a-z0-9+.-]*:[^<>\s]+>", re.I)  # as Annif writes one
_BARE = re.compile(r"\w+://|urn:|\w+:[\d-]+X?$")


def is_uri(name: str) -> bool:
    """Whether a name begins with a URI, in brackets or not, or is a short one such as `gnd:4002851-3`."""
    return bool(BRACKETED.match(name) or _BARE.match(name))
