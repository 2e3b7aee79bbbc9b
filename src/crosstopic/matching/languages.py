"""Each document's language, where its table does not say: by its text, and the name of its file or folder."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from crosstopic.io.documents import refuse
from crosstopic.progress import counted, log
from crosstopic.text.identification import (
    MOSTLY,
    beside_declared,
    find_languages,
    identifiable,
    identify,
    identify_named,
)
from crosstopic.text.languages import UNDETERMINED, closest, folded, language_key, language_of


def _for_model(texts: list[str], name: str, known: Mapping[str, float]) -> list[str] | None:
    """As `identify_named`, but a text's answer does not depend on the others, unless its file names a language."""
    if name and closest(name, list(known)) and not identifiable(name):
        return None
    if language_of(name) and identify_named(texts, name) is None:
        return None
    if not all(map(identifiable, known)):
        return [UNDETERMINED] * len(texts)  # so the model's own words decide
    return identify(texts, known, others=True)


def with_languages(rows: pd.DataFrame, known: Mapping[str, float]) -> pd.DataFrame:
    """One batch, with `identified` where the language is by the text. `known` has the shares of a fitted model's."""
    codes, names = pd.factorize(rows["language"].to_numpy())
    missing = np.array([language_key(name) == UNDETERMINED for name in names])[codes]
    languages, name, found = np.array([name.strip() for name in names], object)[codes], rows["name"].iloc[0], None
    if missing.any() and "text" in rows:
        texts = rows["text"][missing].tolist()
        if known:
            found = _for_model(texts, name, known)
        elif missing.all():
            found = identify_named(texts, name)
        else:
            declared = list(dict.fromkeys(languages[~missing]))
            found = identify(texts, beside_declared(find_languages(texts, declared), declared))
    elif not (name or known or missing.all()):
        refuse(rows, languages == "", "the language is empty. Fill it in.")
    languages[missing] = found or name or UNDETERMINED
    return rows.assign(language=pd.Series(languages, rows.index, object), identified=missing & bool(found))


def name_domains(table: pd.DataFrame) -> dict[str, str]:
    """Give documents the names of their files, where those are the user's own, as `shop-a` and `shop-b` are.

    That takes two such names, or one without which there would be nothing to match. The files of each must be in one
    language. Returns those languages.
    """
    named = table[table["identified"].astype(bool) & (table["name"] != "")]
    shares = {name: some["language"].value_counts(normalize=True) for name, some in named.groupby("name")}
    domains = {name: some for name, some in shares.items() if not identifiable(name)}
    needed = len(domains) == 1 and table["language"].map(language_key).nunique() == 1 < table["name"].nunique()
    if not (needed or len(set(map(folded, domains))) > 1) or any(some.iloc[0] < MOSTLY for some in domains.values()):
        return {}
    rows = named.index[named["name"].isin(list(domains))]
    table.loc[rows, "language"], table.loc[rows, "identified"] = table.loc[rows, "name"], False
    return {name: some.index[0] for name, some in domains.items() if some.index[0] != UNDETERMINED}


def keep_ids_apart(table: pd.DataFrame) -> None:
    """Files for two languages may use the same ids. One in the wrong file gets that file's name before its id."""
    moved = table["identified"].astype(bool) & (table["name"] != "")
    if moved.any():
        clash = moved & table.duplicated(["language", "id"], keep=False) & ~table.duplicated(["name", "id"], keep=False)
        clash &= table["name"].map(language_key) != table["language"].map(language_key)
        if clash.any():
            table.loc[clash, "id"] = table["name"][clash] + "/" + table["id"][clash]
            message = "To keep them apart, the ids of %s begin with the name of their file, as %s does."
            log.warning(message, counted(int(clash.sum()), "document"), table["id"][clash].iloc[0])


def identified_counts(table: pd.DataFrame) -> Counter[str]:
    return Counter(table["language"][table["identified"].to_numpy(bool)].tolist())
