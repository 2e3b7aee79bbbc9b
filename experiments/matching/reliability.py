"""Whether confidence means what it says: how often matches are right, by their confidence."""

import pandas as pd
from matplotlib.figure import Figure

from experiments.matching import methods, scenarios
from experiments.matching.runs import parser
from experiments.matching.tasks import available, ten_tasks
from experiments.stages import parse, save_figure, write_table

SURE = 0.9


def main() -> None:
    options = parse(parser(__doc__))
    runs = methods.results(options, ["default", "blind"], available(options, ten_tasks(options.data)))
    runs = pd.concat([runs, scenarios.results(options, ["unrelated"]).assign(method="unrelated")])
    matches = pd.DataFrame([match | {"method": run.method} for run in runs.itertuples() for match in run.matches])
    rows, figure = [], Figure(figsize=(4.6, 4))
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.8")
    for method, some in matches.groupby("method", sort=False):
        sure = some["confidence"] >= SURE
        rows.append(
            {
                "method": method,
                "draws": runs["draw"].nunique(),
                "matches": len(some),
                "right": some["right"].mean(),
                "sure": sure.mean(),
                "right_if_sure": some["right"][sure].mean(),
                "sure_if_right": sure[some["right"]].mean(),
            }
        )
        if method != "unrelated":
            bins = some.groupby(pd.cut(some["confidence"], [-1, 0.3, 0.5, 0.7, 0.8, SURE, 1]), observed=True)
            confidence, right = bins["confidence"].mean(), bins["right"].mean()
            axes.plot(confidence, right, label=method)
            axes.scatter(confidence, right, s=10 + bins.size())
    axes.set(
        xlabel="confidence", ylabel="share of matches that are right", title="A dot's area is its number of matches"
    )
    axes.legend()
    write_table(rows, options.output, "matching-reliability")
    documents = runs[runs["method"] == "default"][["probability", "in_commonest_category", "settled"]].astype(float)
    write_table([documents.mean()], options.output, "matching-probabilities")
    save_figure(figure, options.output, "matching-reliability")


if __name__ == "__main__":
    main()
