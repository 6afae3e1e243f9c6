"""The arguments and options that several subcommands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _column(meaning: str, *names: str) -> Any:
    return typer.Option(*names, help=meaning, metavar="COLUMN", rich_help_panel="Columns")


def _reading(meaning: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=meaning, rich_help_panel="Reading the file", **settings)


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError as error:
        raise typer.BadParameter(str(error)) from None
    return name


File = Annotated[
    Path,
    typer.Argument(
        help="CSV, TSV, JSON, Parquet, ARFF or a workbook; - for standard input.",
        exists=True,
        dir_okay=False,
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
Keep = Annotated[list[str] | None, _column("Copy it to the output. May be repeated.")]
Id = Annotated[str | None, _column("Event ids; by default, from the file's contents.", "--id")]

Task = Annotated[
    Literal["classification", "regression"] | None,
    typer.Option(help="regression predicts a number.", show_default="classification"),
]
Seed = Annotated[int, typer.Option(help="The same file and seed give the same result.")]
Shuffle = Annotated[bool, _reading("Take the rows in random order.", "--shuffle")]
Missing = Annotated[
    list[str] | None,
    _reading(
        "Means missing, as an empty cell does. May be repeated. In CSV, replaces NA and the like.",
        metavar="TEXT",
    ),
]
Encoding = Annotated[
    str | None,
    _reading("Such as cp1252 or utf-16, if it is not UTF-8.", parser=_encoding, metavar="NAME"),
]
Delimiter = Annotated[str | None, _reading("What parts the cells.", show_default="sniffed")]
Decimal = Annotated[Literal[".", ","] | None, _reading("The decimal mark.", show_default="sniffed")]
Header = Annotated[
    bool | None, _reading("Whether the first row names the columns.", show_default="sniffed")
]
Sheet = Annotated[
    str | None, _reading("A workbook's, by name or number.", show_default="the one with the table")
]
Skip = Annotated[int | None, _reading("Lines above the table.", min=0, show_default="sniffed")]
