"""Both jobs on the embedded sample."""

from pathlib import Path
from typing import Annotated

import typer

from crosstopic.cli import keywords, matching


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for `match`'s files.", metavar="DIR")
    ] = Path("crosstopic-demo"),
) -> None:
    """Run both jobs on the embedded sample: 300 model-written records in English, German and Japanese."""
    import crosstopic
    from crosstopic.matching.outputs import check_folder, write_folder
    from crosstopic.matching.scores import match_scores
    from crosstopic.reading import read_table

    check_folder(output, [])
    records = read_table(Path(crosstopic.__file__).parent / "sample" / "records.csv", [("title", "abstract")])
    documents = records[["id", "language"]].assign(text=records["title"] + "\n" + records["abstract"])
    matcher = crosstopic.ClusterMatcher(verbose=True).fit(documents)
    write_folder(matcher, output)
    matching.show_clusters(matcher)
    scores = match_scores(matcher.labels_, records["category"], records["language"])
    print(
        f"F against the sample's categories, which the matcher did not see: {scores['f']:.2f} "
        f"(one cluster for everything scores {scores['one_cluster_f']:.2f}).\n"
    )
    keywords.show_demo()
