"""Both jobs on the embedded sample."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import typer

import crosstopic
from crosstopic.cli.matching import show_clusters
from crosstopic.cli.terminal import print_table

_SAMPLE = Path(__file__).parents[1] / "sample"


def _show_keywords(recommender: crosstopic.KeywordRecommender, held_out: Any) -> None:
    """Explain the suggestions for one held-out record in each language."""
    shown = held_out.drop_duplicates("language")
    suggestions = recommender.suggest(shown, limit=3, language="en", reasons=True)
    for place, record in enumerate(shown.itertuples()):
        rows = (
            (row.label, row.score, row.label_found, ", ".join(row.words), ", ".join(row.similar_records))
            for row in suggestions.loc[[place]].itertuples()
        )
        columns = ["keyword", "probability", "label found", "words", "similar records"]
        print_table(f"Keywords for “{record.title}” ({record.language})", columns, rows)
    trained = len(recommender.model_.record_ids)
    print(f"Trained on {trained} records. nDCG@10 on the other {len(held_out)}: {recommender.score(held_out):.2f}")


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for `match`'s files.", metavar="DIR")
    ] = Path("crosstopic-demo"),
) -> None:
    """Run both jobs on the embedded sample: 300 model-written records in English, German and Japanese."""
    import pandas as pd
    from threadpoolctl import threadpool_limits

    from crosstopic.matching.evaluation import match_scores
    from crosstopic.matching.outputs import check_folder

    check_folder(output, [])
    records = pd.read_csv(_SAMPLE / "records.csv")
    held_out, recommender = (
        records.iloc[::10],
        crosstopic.KeywordRecommender(vocabulary=_SAMPLE / "vocabulary.csv", verbose=True),
    )
    # Side by side. The matcher would otherwise limit BLAS, for the whole process, in the middle of the other's work.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as thread:
        matching = thread.submit(crosstopic.ClusterMatcher().fit, records)
        recommender.fit(records.drop(held_out.index))
    (matcher := matching.result()).write(output)
    show_clusters(matcher)
    scores = match_scores(matcher.labels_, records["category"], records["language"])
    print(
        f"F against the sample's categories, which the matcher did not see: {scores['f']:.2f} "
        f"(one cluster for everything scores {scores['one_cluster_f']:.2f}).\n"
    )
    _show_keywords(recommender, held_out)
