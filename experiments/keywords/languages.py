"""The paper's protocol and the tasks across languages: frequent keywords, English to German, and Japanese."""

from functools import partial

from experiments.data import sample
from experiments.keywords.methods import METHODS, installed
from experiments.keywords.stages import parser, stage_folder, train_and_score
from experiments.keywords.tasks import TASKS
from experiments.stages import parse, stage, write_table

_SLOW = {("tib-frequent", "bonsai"), ("tib-en-de", "bonsai")}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--tasks", nargs="+", default=["tib-frequent", "tib-en-de", "debian"], choices=list(TASKS))
    arguments.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    arguments.add_argument("--slow", action="store_true", help="also Bonsai on TIB")
    options = parse(arguments)
    if options.quick:  # `comparison` has the paper's method
        options.methods = [name for name in options.methods if name != "paper"]
    folder, methods, rows = stage_folder(options), installed(options.methods), []
    for name in [sample.NAME] if options.quick else options.tasks:
        task = TASKS[name](options.data, options.share)
        for method in (method for method in methods if options.slow or (name, method) not in _SLOW):
            scores = stage(folder, f"{name}-{method}", partial(train_and_score, METHODS[method], task))
            rows += [{"task": name, "method": method} | row for row in scores]
    write_table(rows, options.output, "keywords-languages")


if __name__ == "__main__":
    main()
