"""A result's input, read again for its texts and its other columns, and joined by language and id."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype

from crosstopic.errors import InputError
from crosstopic.io.documents import KEPT, refuse, source_rows
from crosstopic.io.sources import Reader
from crosstopic.io.tables import own_index
from crosstopic.matching.documents import EXCERPT_LENGTH, check_of, excerpt, named_rows, named_table
from crosstopic.matching.model import MatcherModel
from crosstopic.models.views import Ints
from crosstopic.progress import counted, log
from crosstopic.text.languages import UNDETERMINED, spell_languages

TEXT = ""  # the name of the documents' texts, which no column of the user's has
_NAMING = ["id", "language", "numbered", "identified", "name", "source", "row"]


def _as_text(cells: pd.Series) -> pd.Series:
    """A list's items have semicolons between them."""
    if pd.api.types.infer_dtype(cells) not in ("string", "empty"):
        cells = cells.map(lambda cell: "; ".join(map(str, cell)) if isinstance(cell, list) else str(cell))
    return cells.astype("string[pyarrow]")


def _documents_of(table: pd.DataFrame, model: MatcherModel) -> Ints:
    """Each row's document in the result, or −1. A row that states no language goes by its id, if that is enough."""
    documents, known = model.assignments, model.vectoriser.languages
    languages = np.array(spell_languages(table["language"].tolist(), known), object)
    if np.array_equal(table["id"], documents["id"]) and np.array_equal(languages, documents["language"]):
        return np.arange(len(table))
    names = pd.MultiIndex.from_frame(documents[["language", "id"]])
    found = np.asarray(names.get_indexer(pd.MultiIndex.from_arrays([languages, table["id"]])))
    unstated = table["identified"].to_numpy(bool) | (languages == UNDETERMINED)
    unstated |= (table["name"] != "").to_numpy() & ~np.isin(languages, known)
    if (open_ := unstated & (found < 0)).any():
        single = documents["id"].drop_duplicates(keep=False)
        ambiguous = (
            open_ & table["id"].isin(documents["id"]) & ~table["id"].isin(single) & ~table["identified"].astype(bool)
        )
        refuse(table, ambiguous, "its id is in several languages of the result. Add a column `language`.")
        found[open_] = np.r_[single.index, -1][pd.Index(single).get_indexer(table["id"][open_])]
    return found


def _check_order(model: MatcherModel, beginnings: pd.Series) -> None:
    """Where ids are rows' numbers, only the texts can show that the rows are in another order."""
    sample = model.examples.assign(text=beginnings.to_numpy()[model.examples["document"]]).query("check >= 0").dropna()
    if 10 * sum(check_of(excerpt(one.text)) != one.check for one in sample.itertuples()) > len(sample):
        raise InputError(
            "The result's ids are rows' numbers, and the input has other texts in those rows. Give the rows that were "
            "matched, in the same order, or match them again with a column `id`."
        )


def joined(
    model: MatcherModel, data: Any, reader: Reader, wanted: Callable[[str], bool]
) -> tuple[pd.DataFrame, list[str]]:
    """The `wanted` columns, with a row for each of the result's documents, and the names of all that there are.

    A document that the input lacks has empty cells.
    """
    names, cells, columns, numbered = [], [], dict[str, None](), model.summary["counts"]["without_ids"] > 0
    if numbered and (index := own_index(data)) is not None and is_integer_dtype(index) and not index.name:
        data = data.set_axis(index + 1)  # what sorting or filtering has left of the rows' places, which begin at 0
    for batch in source_rows(data, Reader(replace(reader.columns, kept=True), reader.encoding)):
        rows = batch if "text" in batch else batch.assign(language=batch["language"].replace("", UNDETERMINED))
        rows = named_rows(rows, {}).rename(columns={"text": KEPT + TEXT})
        own = [name.removeprefix(KEPT) for name in rows if name.startswith(KEPT)]
        columns |= dict.fromkeys(filter(None, own))
        names.append(
            rows[_NAMING].assign(
                beginning=rows[KEPT + TEXT].str[: EXCERPT_LENGTH + 1] if numbered and TEXT in own else None
            )
        )
        cells.append(pd.DataFrame({name: _as_text(rows[KEPT + name]) for name in filter(wanted, own)}, rows.index))
    if not names:
        raise InputError("The input has no documents. Add rows under the header.")
    table, values = named_table(names, ())[0], pd.concat(cells, ignore_index=True).fillna("")
    if (documents := _documents_of(table, model)).max() < 0:
        raise InputError(
            "No row of the input has the language and id of a document in the result. Give the files that were "
            "matched, or a table with their `language` and `id`."
        )
    if values.shape[1] and (repeated := pd.Series(documents).duplicated(keep=False) & (documents >= 0)).any():
        if "item" not in columns:
            differing = (
                values[repeated].groupby(documents[repeated]).transform("first").ne(values[repeated]).any(axis=1)
            )
            refuse(table[repeated], differing, "an earlier row has its language and id. Keep one of them.")
        values = values.mask(values == "").groupby(documents).transform("first").fillna("")
    found, firsts = np.unique(documents, return_index=True)
    rows = np.full(len(model.assignments) + 1, -1)
    rows[found] = firsts
    _check_order(model, table["beginning"].reindex(rows[:-1]))
    if missing := int((rows[:-1] < 0).sum()):
        log.warning("The input lacks %s of the result.", counted(missing, "document"))
    if strangers := int((documents < 0).sum()):
        log.warning("Passed over %s that the result does not have.", counted(strangers, "row"))
    return values.reindex(rows[:-1], fill_value="").reset_index(drop=True), list(columns)
