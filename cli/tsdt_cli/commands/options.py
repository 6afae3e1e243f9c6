"""The arguments and options that several subcommands share."""

from collections.abc import Callable
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tsdt_cli.files.layout import STDIN, Layout, is_topic
from tsdt_cli.files.parts import matches


def _column(meaning: str, *names: str) -> Any:
    return typer.Option(*names, help=meaning, metavar="COLUMN", rich_help_panel="Columns")


def _reading(meaning: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=meaning, rich_help_panel="Reading the file", **settings)


_sniffed = partial(_reading, show_default="sniffed")


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError as error:
        raise typer.BadParameter(str(error)) from None
    return name


def _existing(paths: list[Path]) -> list[Path]:
    for path in paths:
        if not (paths == [STDIN] or is_topic(path) or matches(path)):
            raise typer.BadParameter(f"{str(path)!r} does not exist.")
    return paths


_File = Annotated[
    list[Path],
    typer.Argument(
        help="CSV, TSV, JSON, Parquet, ARFF or a workbook; - for standard input. "
        "A folder, a pattern or several files of Parquet are one table.",
        callback=_existing,
        allow_dash=True,
    ),
]
SavedModel = Annotated[
    Path, typer.Argument(help="A saved model, or a tree's JSON.", exists=True, dir_okay=False)
]

Label = Annotated[str, _column("The column to predict.", "--label", "-l")]
Ignore = Annotated[list[str] | None, _column("Leave it out. May be repeated.")]
Categorical = Annotated[list[str] | None, _column("Its numbers are categories. May be repeated.")]
Weight = Annotated[str | None, _column("How much each row counts.", "--weight")]
By = Annotated[str | None, _column("Compare the groups of its values.", "--by")]
Keep = Annotated[list[str] | None, _column("Copy it to the output. May be repeated.")]
Id = Annotated[str | None, _column("Event ids; by default, from the file's contents.", "--id")]

Task = Annotated[
    Literal["classification", "regression"] | None,
    typer.Option(help="regression predicts a number.", show_default="classification"),
]
Seed = Annotated[int, typer.Option(help="The same file and seed give the same result.")]
Shuffle = Annotated[bool, _reading("Take the rows in random order.", "--shuffle")]
# By their fields in `Layout`.
_READING = {
    "missing": Annotated[
        list[str] | None,
        _reading(
            "Means missing, as an empty cell does. May be repeated. "
            "In CSV, replaces NA and the like.",
            metavar="TEXT",
        ),
    ],
    "encoding": Annotated[
        str | None,
        _reading("Such as cp1252 or utf-16, if it is not UTF-8.", parser=_encoding, metavar="NAME"),
    ],
    "delimiter": Annotated[str | None, _sniffed("What parts the cells.")],
    "decimal": Annotated[Literal[".", ","] | None, _sniffed("The decimal mark.")],
    "date_order": Annotated[
        Literal["dmy", "mdy", "ymd"] | None, _sniffed("Of day, month and year, as in 01/02/26.")
    ],
    "header": Annotated[bool | None, _sniffed("Whether the first row names the columns.")],
    "skip": Annotated[int | None, _sniffed("Lines above the table.", min=0)],
    "sheet": Annotated[
        str | None,
        _reading("A workbook's, by name or number.", show_default="the one with the table"),
    ],
}


def reads_file(command: Callable[..., None]) -> Callable[..., None]:
    """Offer a command's `layout` as a file and the options for reading it: Typer has no groups."""

    @wraps(command)
    def run(file: list[Path], **given: Any) -> None:
        layout = Layout(file[0], others=file[1:], **{name: given.pop(name) for name in _READING})
        command(layout=layout, **given)

    declared = dict(signature(command).parameters)
    declared["layout"] = declared["layout"].replace(name="file", annotation=_File)
    for name, option in _READING.items():
        declared[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)
    run.__signature__ = Signature(list(declared.values()))  # type: ignore[attr-defined]
    return run
