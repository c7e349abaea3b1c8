"""Run the benchmarks, and print their tables as Markdown."""

import argparse
from importlib import import_module

from threadpoolctl import threadpool_limits

from benchmarks.data import CLASSIFICATION, FOLDER, REGRESSION
from benchmarks.measure import THREADS

SUITES = [
    "default",
    "fixed",
    "profile",
    "scale",
    "streams",
    "spline",
    "svm",
    "regression",
    "scoring",
    "anova",
    "boost",
]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--suite", nargs="+", choices=SUITES, default=SUITES)
    tables = CLASSIFICATION + REGRESSION
    parser.add_argument("--data", nargs="+", choices=tables, default=tables)
    parser.add_argument(
        "--keep-peers", action="store_true", help="in the default suite, run only ours"
    )
    arguments = parser.parse_args()
    if not FOLDER.is_dir():
        parser.error(f"there is no data in {FOLDER}. Set REPRESENTER_DATA.")
    import daal4py

    daal4py.daalinit(THREADS)
    for name in arguments.suite:
        suite = import_module(f"benchmarks.{name}")
        options = {"with_peers": not arguments.keep_peers} if name == "default" else {}
        with threadpool_limits(THREADS):
            suite.run(arguments.data, **options)


if __name__ == "__main__":
    main()
