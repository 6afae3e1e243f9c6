"""The command line of the benchmarks."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks import compare, learners, optima, reliability, speed
from benchmarks.streams import load_streams

app = typer.Typer(no_args_is_help=True, add_completion=False)

Folder = Annotated[
    Path | None,
    typer.Option(exists=True, file_okay=False, help="More streams: CSV files, the label last."),
]
Only = Annotated[list[str] | None, typer.Option(help="Run only this stream. May be repeated.")]


@app.command("compare")
def compare_with_peers(
    *,
    data: Folder = None,
    only: Only = None,
    efdt: Annotated[bool, typer.Option(help="Add River's EFDT, which is slow.")] = False,
    moa: Annotated[bool, typer.Option(help="Add MOA's trees. Needs CapyMOA and Java.")] = False,
    pictures: Path = Path("build/benchmarks"),
) -> None:
    """Accuracy, leaves, speed and memory, beside other trees."""
    names = [*learners.STANDARD, *(learners.EFDT if efdt else ()), *(learners.MOA if moa else ())]
    compare.compare(load_streams(data, only), names, pictures)
    print(f"The pictures are in {pictures}")


@app.command()
def effort(data: Folder = None, only: Only = None) -> None:
    """What more and less search buys."""
    compare.vary_effort(load_streams(data, only))


@app.command("optima")
def reach_optima(tables: Annotated[Path, typer.Argument(exists=True, file_okay=False)]) -> None:
    """The time to reach known optima, beside STreeD if pystreed is installed."""
    optima.reach_optima(tables)


app.command("speed", help="A million rows, beside River's Rust tree.")(speed.race)
app.command(help="Memory by rows; time by features and classes.")(speed.growth)
app.command(help="The time to a first prediction.")(speed.start_up)
app.command("calibration", help="Whether the reported accuracy is honest.")(reliability.calibrate)
app.command("xor", help="How often a hidden parity is found.")(reliability.find_xor)

if __name__ == "__main__":
    app()
