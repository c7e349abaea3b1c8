"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import representer as rp
from representer.cli.output import describe, progress_bar, tell

if TYPE_CHECKING:
    from representer.model import Model


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(rp.__version__, prog_name="representer")
def command_line() -> None:
    """A raw table in; a small, tuned model with honest probabilities out."""


@command_line.command()
@click.argument("table")
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("-o", "--output", required=True, metavar="MODEL", help="The model file to write.")
@click.option(
    "--method",
    default="ivm",
    type=click.Choice(["ivm", "klr", "svm", "anova", "spline", "boost"], case_sensitive=False),
    help="ivm by default.",
)
@click.option(
    "--task",
    type=click.Choice(["classification", "regression"], case_sensitive=False),
    help="By default, guessed from the target.",
)
@click.option("--drop", multiple=True, metavar="COLUMN", help="Leave a column out. Repeatable.")
@click.option(
    "--increasing", multiple=True, metavar="COLUMN", help="The score may only rise with it (anova)."
)
@click.option(
    "--decreasing", multiple=True, metavar="COLUMN", help="The score may only fall with it (anova)."
)
@click.option("--validation", metavar="TABLE", help="Choose the settings on these rows.")
@click.option("--max-points", type=click.IntRange(1), metavar="N", help="Keep at most N points.")
@click.option(
    "--max-time",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Then return the best model so far.",
)
@click.option("--seed", "random_state", default=0, metavar="N", help="0 by default.")
@click.option("--threads", "n_jobs", type=click.IntRange(1), metavar="N", help="All by default.")
def fit(table: str, output: str, **options: Any) -> None:
    """Fit a tuned model to TABLE, a CSV or Parquet file."""
    _check_output(output, table, options["validation"])
    with progress_bar() as progress:
        model = rp.fit(table, progress=progress, **options)
    model.save(output)
    click.echo(describe(model.describe()))
    click.echo(f"Saved {output}")


@command_line.command()
@click.argument("model")
@click.argument("table")
@click.option("-o", "--output", required=True, metavar="OUT", help="A .csv, .tsv or .parquet file.")
def predict(model: str, table: str, output: str) -> None:
    """Score TABLE with MODEL: one row out for each row in, in order."""
    from representer.tables import write_table

    _check_output(output, model, table)
    fitted = _load(model)
    rows = fitted._read(table)
    write_table(output, fitted.score_columns(rows))
    for note in rows.notes:
        tell(f"Note: {note}")
    tell(f"Wrote {rows.n_rows:,} row{'s' * (rows.n_rows != 1)} to {output}")


@command_line.command()
@click.argument("model")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def show(model: str, as_json: bool) -> None:
    """Say what MODEL is, and how well it did."""
    facts = _load(model).describe()
    click.echo(json.dumps(facts, indent=2) if as_json else describe(facts))


@command_line.command()
@click.option("-o", "--output", metavar="MODEL", help="Save the model too.")
def demo(output: str | None) -> None:
    """Run the main job on the Wisconsin breast cancer table that ships with scikit-learn."""
    import pyarrow as pa
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    columns = dict(zip(data.feature_names.tolist(), data.data.T, strict=True))
    table = pa.table(columns | {"diagnosis": data.target_names[data.target]})
    click.echo("The Wisconsin breast cancer table (Wolberg, Street and Mangasarian).\n")
    with progress_bar() as progress:
        model = rp.fit(table, "diagnosis", progress=progress)
    click.echo(describe(model.describe()))
    if output:
        model.save(output)
        click.echo(f"Saved {output}")
    click.echo("Now your own:  representer fit TABLE --target COLUMN -o MODEL")


def _load(path: str) -> "Model":
    model = rp.load(path)
    if not isinstance(model, rp.Model):
        raise rp.RepresenterError(
            f"{path} holds a bare {type(model).__name__}, which knows no column names. "
            "Open it in Python with representer.load."
        )
    return model


def _check_output(output: str, *inputs: str | None) -> None:
    """Fail before the work rather than after it, and never write over an input."""
    path = Path(output)
    if path.is_dir():
        raise rp.RepresenterError(f"{output} is a folder. Give -o the name of a file.")
    if not path.absolute().parent.is_dir():
        raise rp.RepresenterError(f"{output} cannot be written: there is no folder {path.parent}.")
    if path.is_file() and any(
        name and Path(name).exists() and path.samefile(name) for name in inputs
    ):
        raise rp.RepresenterError(f"{output} is also an input. Give -o another name.")
