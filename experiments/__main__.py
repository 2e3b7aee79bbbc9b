"""The papers' experiments, and the benchmarks behind every figure in the docs.

    python -m experiments data -o DIR              build the benchmark data from its public sources
    python -m experiments all --data DIR -o OUT    run everything. With --quick it is small, and needs no DIR
    python -m experiments NAME --data DIR -o OUT   run one. `NAME --help` lists its options

Finished work is kept in OUT/stages, so an interrupted run goes on where it stopped.
"""

import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter

from experiments.running import EXPERIMENTS, run, run_all

if __name__ == "__main__":
    parser = ArgumentParser("python -m experiments", description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=["all", "data", *EXPERIMENTS], metavar="NAME", help="%(choices)s")
    if (name := parser.parse_args(sys.argv[1:2]).name) == "all":
        run_all(sys.argv[2:])
    else:
        run(name, sys.argv[2:])
