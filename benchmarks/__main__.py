"""Run the benchmarks, and print their tables as Markdown."""

import argparse
from importlib import import_module

from threadpoolctl import threadpool_limits

from benchmarks.data import FOLDER, SETTINGS
from benchmarks.measure import THREADS

SUITES = ["fixed", "scale", "spline", "svm", "regression", "scoring", "anova", "boost"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--suite", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--data", nargs="+", choices=list(SETTINGS), default=list(SETTINGS))
    arguments = parser.parse_args()
    if not FOLDER.is_dir():
        parser.error(f"there is no data in {FOLDER}. Set REPRESENTER_DATA.")
    import daal4py

    daal4py.daalinit(THREADS)
    for name in arguments.suite:
        suite = import_module(f"benchmarks.{name}")
        with threadpool_limits(THREADS):
            suite.run(arguments.data)


if __name__ == "__main__":
    main()
