"""The command line of the benchmarks."""

import warnings
from pathlib import Path
from typing import Annotated, Literal

import typer

from benchmarks import (
    change,
    check,
    classic,
    compare,
    files,
    fitting,
    inputs,
    late,
    learners,
    mechanisms,
    optima,
    rare,
    regression,
    reliability,
    review,
    speed,
    storage,
)
from benchmarks.streams import load_streams

app = typer.Typer(no_args_is_help=True, add_completion=False)
# The streams are as they are, so warnings about their data would only break up the tables.
app.callback()(lambda: warnings.simplefilter("ignore", UserWarning))

Folder = Annotated[
    Path | None,
    typer.Option(exists=True, file_okay=False, help="More streams: CSV files, the label last."),
]
Suite = Annotated[
    Path, typer.Argument(exists=True, file_okay=False, help="CSV files, the label last.")
]
Forests = Annotated[bool, typer.Option(help="Add the ensembles, which are slow.")]
Tables = Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Small CSV tables.")]
Only = Annotated[list[str] | None, typer.Option(help="Run only this stream. May be repeated.")]


@app.command("compare")
def compare_with_peers(
    *,
    data: Folder = None,
    only: Only = None,
    efdt: Annotated[bool, typer.Option(help="Add River's EFDT, which is slow.")] = False,
    moa: Annotated[bool, typer.Option(help="Add MOA's trees. Needs CapyMOA and Java.")] = False,
    fast_tsdt: Annotated[bool, typer.Option(help="Add the classic learner.")] = False,
    pictures: Path = Path("build/benchmarks"),
) -> None:
    """Accuracy, leaves, speed and memory, beside other trees."""
    names = [*learners.STANDARD, *(learners.EFDT if efdt else ()), *(learners.MOA if moa else ())]
    names += learners.CLASSIC if fast_tsdt else ()
    compare.compare(load_streams(data, only), names, pictures)
    print(f"The pictures are in {pictures}")


@app.command("rare")
def rare_events(suite: Suite, *, forests: Forests = False) -> None:
    """ROC AUC, log loss and cost on rare events, beside other learners."""
    rare.compare(suite, forests=forests)


@app.command()
def drift(suite: Suite, *, forests: Forests = False) -> None:
    """Accuracy on streams that change, beside other learners."""
    change.compare(suite, forests=forests)


@app.command("late")
def late_labels(data: Folder = None, only: Only = None) -> None:
    """Scores with labels 0, 50 and 500 rows late, beside other learners."""
    late.compare(data, only)


@app.command("mechanisms")
def ablate_mechanisms(suite: Suite, *, constants: bool = False) -> None:
    """What each mechanism for change earns, or what halving and doubling its constants does."""
    (mechanisms.vary_constants if constants else mechanisms.ablate)(suite)


@app.command("regression")
def predict_numbers(suite: Suite) -> None:
    """R², leaves and speed on numeric targets, beside other learners."""
    regression.compare(suite)


@app.command("storage")
def window_sizes(data: Folder = None, only: Only = None) -> None:
    """The bytes of saved models, and the rows that fit in memory."""
    storage.measure(load_streams(data, only))


@app.command()
def effort(data: Folder = None, only: Only = None) -> None:
    """What more and less search buys."""
    compare.vary_effort(load_streams(data, only))


@app.command()
def ablation(data: Folder = None, only: Only = None) -> None:
    """What the posterior adds on streams."""
    compare.ablate(load_streams(data, only))


@app.command("optima")
def reach_optima(tables: Tables) -> None:
    """The time to reach known optima, beside STreeD if pystreed is installed."""
    optima.reach_optima(tables)


@app.command("tables")
def fit_tables(
    part: Literal["objective", "eight", "ablation", "growth"],
    data: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="Where 13 more tables are.")
    ] = None,
    first_seed: Annotated[int, typer.Option(help="Of the splits into training and test.")] = 4,
    splits: Annotated[int, typer.Option(min=1)] = 3,
) -> None:
    """`fit` beside LicketySPLIT, beside CART at 8 leaves, without its posterior, or by rows."""
    seeds = range(first_seed, first_seed + splits)
    if part == "growth":
        fitting.grow()
    elif part == "ablation":
        fitting.ablate(data, seeds)
    elif part == "eight":
        fitting.race_at_eight_leaves(data, seeds)
    else:
        fitting.race_for_the_objective(data, seeds)


@app.command()
def printed(data: Folder = None, splits: Annotated[int, typer.Option(min=1)] = 3) -> None:
    """Whether the score that `tsdt learn` prints holds on fresh rows."""
    files.cover(data, range(splits))


@app.command()
def alternatives(data: Folder = None) -> None:
    """How good a table's alternative trees are on new rows, and the time that they take."""
    review.alternatives(data)


@app.command()
def shifts(data: Folder = None, only: Only = None) -> None:
    """How soon a broken feature is named, and whether a steady stream raises a warning."""
    inputs.break_features(load_streams(data, only))


@app.command()
def kafka() -> None:
    """The rate of `tsdt send` from Kafka, beside that from JSON Lines."""
    from benchmarks import sending  # noqa: PLC0415 (the peers' environment lacks the extra)

    sending.race()


@app.command()
def report() -> None:
    """The time of a report on a million rows, over that of predicting them."""
    review.report()


@app.command()
def published(tables: Tables) -> None:
    """The authors' six results with TSDT, run again."""
    classic.reproduce(tables)


@app.command()
def classic_speed(tables: Tables) -> None:
    """Fast-TSDT on a million binary rows, beside River's Rust tree."""
    classic.race(tables)


@app.command()
def frontiers(tables: Tables, picture: Path = Path("build/benchmarks/frontiers.png")) -> None:
    """Test accuracy and time against leaves, beside STreeD if pystreed is installed."""
    classic.compare_frontiers(tables, picture)
    print(f"The picture is {picture}")


@app.command()
def thesis(
    tables: Tables,
    only: Annotated[list[str] | None, typer.Option(help="Run only this row.")] = None,
    first_seed: Annotated[int, typer.Option(help="Of the five splits.")] = 0,
) -> None:
    """Absenger's results with reinforcement learning, run again."""
    from benchmarks import rl  # noqa: PLC0415 (the peers' environment lacks the extra)

    rl.reproduce(tables, only, first_seed)


@app.command()
def puzzles() -> None:
    """Whether the agents find the ideal trees of the thesis's generated sets."""
    from benchmarks import rl  # noqa: PLC0415

    rl.solve_puzzles()


@app.command("spark")
def on_spark(
    keys: Annotated[list[int] | None, typer.Option(show_default="1, 100, 1000")] = None,
    batches: Annotated[int, typer.Option(help="Of a million rows each.", min=1)] = 8,
    window_size: int = 65_536,
) -> None:
    """Rows per second and checkpoint bytes, beside one process. Needs Java."""
    from benchmarks import spark  # noqa: PLC0415

    spark.race(keys or [1, 100, 1000], batches, window_size)


app.command("speed", help="A million rows, beside River's Rust tree.")(speed.race)
app.command("scoring", help="Frames, beside scikit-learn's tree.")(speed.race_in_scoring)
app.command(help="The rows until a quiet change is served.")(change.freshness)
app.command("intervals", help="Whether rules' intervals cover their rates.")(
    reliability.cover_rates
)
app.command("files", help="`tsdt learn` on a million-row CSV, beside `fit`.")(files.race)
app.command("shapes", help="`tsdt learn` on longer and on wider files.")(files.grow)
app.command("times", help="`tsdt learn` on the two files with times.")(files.use_times)
app.command(help="Memory by rows; time by features and classes.")(speed.growth)
app.command()(check.check)
app.command("watching", help="What the watch on inputs costs a prediction.")(inputs.time_watch)
app.command("calibration", help="Whether the reported accuracy is honest.")(reliability.calibrate)
app.command("friedman", help="Regression under three kinds of drift.")(regression.follow_drift)
app.command("truths", help="How often a regression finds the true tree.")(regression.recover_truths)
app.command("xor", help="How often a hidden parity is found.")(reliability.find_xor)

if __name__ == "__main__":
    app()
