"""Documents that several hosts have each read a part of."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.inference.sharding import exchange
from crosstopic.inference.sparse import starts_of
from crosstopic.io.model_files import pack, unpack
from crosstopic.matching.documents import Documents, gather
from crosstopic.models.views import Bools, Ints
from crosstopic.text.words import Tokenised


def _message(documents: Documents, rows: Ints) -> bytes:
    """Every document's name, and the content of only these."""
    some = documents.rows(rows)
    used, tokens = np.unique(some.content.tokens, return_inverse=True)
    lengths = np.zeros(len(documents), np.int64)
    lengths[rows] = np.diff(some.content.starts)
    arrays = {"rows": rows, "tokens": tokens, "lengths": lengths, "vectors": some.vectors}
    arrays |= {} if some.amounts is None else {"amounts": some.amounts}
    words = [documents.content.words[word] for word in used]
    spoken = {"spoken": documents.spoken}
    return pack({"table": documents.table.to_dict("list"), "words": words, "widths": documents.widths} | spoken, arrays)


def _received(message: bytes) -> Documents:
    details, arrays = unpack(message)
    content = Tokenised(arrays["tokens"], starts_of(arrays["lengths"]), details["words"])
    vectors = np.zeros((len(arrays["lengths"]), arrays["vectors"].shape[1]), np.float32)
    vectors[arrays["rows"]] = arrays["vectors"]
    table = pd.DataFrame(details["table"], dtype=object).astype({"fingerprint": np.int64})
    return Documents(table, content, arrays.get("amounts"), vectors, details["widths"], details["spoken"])


def everyone(own: Documents) -> tuple[Documents, Bools]:
    """All hosts' documents, of which only the table is to be used, and which are this host's."""
    if jax.process_count() == 1:
        return own, np.ones(len(own), bool)
    parts = list(map(_received, exchange(_message(own, np.arange(0)))))
    mine = np.repeat(np.arange(len(parts)) == jax.process_index(), list(map(len, parts)))
    if len(named := gather(parts)) != len(mine):
        raise InputError("Two hosts have rows of the same document. Put all of a document's rows in one host's input.")
    return named, mine


def with_content(named: Documents, own: Documents, mine: Bools, rows: Ints) -> Documents:
    """`everyone`'s documents, with the content of this host's and of these `rows`."""
    if jax.process_count() == 1:
        return own
    sent = np.flatnonzero(np.isin(np.flatnonzero(mine), rows))
    parts = list(map(_received, exchange(_message(own, sent))))
    parts[jax.process_index()] = own
    return replace(gather(parts), table=named.table)
