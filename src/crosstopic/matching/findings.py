"""A result in plain words: its clusters' names, its languages side by side, and what to doubt."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crosstopic.inference.matching.confidence.calibration import MATCHED
from crosstopic.matching.model import MatcherModel
from crosstopic.progress import counted, in_words
from crosstopic.report.pages import listed
from crosstopic.text.languages import english_name, language_key
from crosstopic.text.rules import WordRules

SURE = 0.9
_FEW = 10  # documents of a part
_LONGEST_NAME = 60


def cluster_names(parts: pd.DataFrame) -> dict[int, str]:
    """Each cluster's label, or the first words of its largest part. An English part is preferred, unless it is tiny."""
    largest = parts.groupby("cluster")["documents"].transform("max")
    english = (parts["language"].map(language_key) == "en") & (parts["documents"] * 5 >= largest)
    ranked = parts.assign(english=english, worded=parts["words"] != "")
    main = ranked.sort_values(["worded", "english", "documents"], ascending=False).drop_duplicates("cluster")
    fillers = frozenset().union(*map(WordRules().stop_words, parts["language"].unique()))  # of misfiled documents
    words = {part.cluster: sorted(listed(part.words), key=fillers.__contains__) for part in main.itertuples()}
    names = {part.cluster: part.label or ", ".join(words[part.cluster][:3]) for part in main.itertuples()}
    return {
        cluster: name[:_LONGEST_NAME] + "…" * (len(name) > _LONGEST_NAME) for cluster, name in sorted(names.items())
    }


def verdicts(parts: pd.DataFrame) -> pd.Series:
    """For each part "sure", "likely", "doubtful" or "alone"."""
    matched = np.where(parts["confidence"] >= SURE, "sure", "likely")
    return parts["status"].mask(parts["confidence"] >= MATCHED, matched)


def sure_clusters(model: MatcherModel) -> int:
    """How many are in every language, and surely matched in each."""
    sure = (model.clusters["confidence"] >= SURE).groupby(model.clusters["cluster"]).sum()
    return int((sure == len(model.vectoriser.languages)).sum())


def overview(model: MatcherModel) -> pd.DataFrame:
    """By cluster: `name`, `documents`, and its documents in each language."""
    parts, languages = model.clusters, model.vectoriser.languages
    sizes = parts.pivot_table("documents", "cluster", "language", "sum", 0).reindex(columns=languages, fill_value=0)
    named = pd.DataFrame({"name": cluster_names(parts), "documents": sizes.sum(axis=1)})
    return pd.concat([named, sizes], axis=1).rename_axis(index="cluster", columns=None)


def _of_cluster(parts: pd.DataFrame, languages: list[str], tied: list[str]) -> Iterator[str]:
    def why(part: pd.Series) -> str:
        if part["documents"] < _FEW:
            return f"it has only {counted(part['documents'], 'document')}"
        if part["language"] not in tied:
            return "it is matched by its shape alone"
        return "the theme is broad, or shared words tie it weakly"

    doubtful = parts[(parts["status"] == "doubtful") & parts["matched"]]
    reasons = dict[str, list[str]]()
    for _, part in doubtful.iterrows():
        reasons.setdefault(why(part), []).append(
            f"{english_name(part['language'])} ({part['confidence'] * 100 // 1 / 100:.2f})"
        )
    yield from (f"The match is doubtful in {in_words(some)}: {reason}." for reason, some in reasons.items())
    alone = parts["language"][parts["status"] == "alone"]
    if lacking := [english_name(name) for name in languages if name not in set(parts["language"])]:
        unknown = "" if len(alone) or parts["matched"].any() else " Its theme may still be there, in another cluster."
        yield f"It has no documents in {in_words(lacking, 'or')}.{unknown}"
    if len(alone) and len(parts) > len(alone):
        yield f"Nearly all of it is in {in_words(map(english_name, alone))}, and the rest may be strays."


def doubts(model: MatcherModel) -> pd.DataFrame:
    """`cluster, doubt`. First those about the whole result, with no cluster, and then the least sure clusters."""
    languages, tied = model.vectoriser.languages, model.summary["tied_by_shared_words"]
    rows = list[tuple[int | None, str]]()
    if len(languages) > 1 and (loose := [english_name(name) for name in languages if name not in tied]):
        how = "so the clusters there are matched by their shapes alone. Read their words before you rely on a match"
        rows.append((None, f"Few or no shared words tie in {in_words(loose)}, {how}."))
    if (torn := (model.assignments["probability"] < 0.5).mean()) >= 0.05:
        rows.append((None, f"{torn:.0%} of the documents lie between clusters, and may well belong in another."))
    if empty := model.summary["counts"]["without_usable_words"]:
        rows.append((None, f"There is no cluster for {counted(empty, 'document')} with no usable word."))
    if len(languages) > 1:
        clusters = sorted(model.clusters.groupby("cluster"), key=lambda one: one[1]["confidence"].mean())
        said = ((cluster, " ".join(_of_cluster(parts, languages, tied))) for cluster, parts in clusters)
        rows += [(cluster, doubt) for cluster, doubt in said if doubt]
    return pd.DataFrame(rows, columns=["cluster", "doubt"]).astype({"cluster": "Int64"})
