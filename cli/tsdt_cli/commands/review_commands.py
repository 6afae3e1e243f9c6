"""The subcommands that put a frozen tree beside labelled rows."""

import json
from pathlib import Path
from typing import Annotated

import typer

from tsdt_cli.commands import options
from tsdt_cli.commands.terminal import failing_plainly, notes
from tsdt_cli.files.layout import Layout

commands = typer.Typer()


@commands.command(epilog="Example: tsdt evaluate churn.tsdt holdout.csv --label Churn --by gender")
@options.reads_file
def evaluate(
    model: options.SavedModel,
    layout: Layout,
    *,
    label: options.Label,
    weight: options.Weight = None,
    by: options.By = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    html: Annotated[
        Path | None, typer.Option(help="Write a page with plots here.", dir_okay=False)
    ] = None,
) -> None:
    """Report how a saved tree fares on a file: its scores, its rules then and now, and groups."""
    from tsdt_cli.commands.holdout import read_holdout
    from tsdt_cli.files.examples import Roles

    with failing_plainly():
        if (
            html
            and html.exists()
            and any(html.samefile(p) for p in (model, layout.path) if p.exists())
        ):
            raise ValueError(f"--html would replace {html}, which is to be read")
        tree, sample, groups = read_holdout(model, layout, Roles(label, weight=weight), by)
        report = tree._evaluated(sample, groups)
        if html:
            html.write_text(report.to_html(), "utf-8")
            notes.print(f"Saved to {html}")
        if as_json or not html:
            typer.echo(json.dumps(report.to_dict()) if as_json else report)


@commands.command(epilog="Example: tsdt refit edited.json churn.csv --label Churn > tree.json")
@options.reads_file
def refit(
    tree: options.SavedModel,
    layout: Layout,
    *,
    label: options.Label,
    weight: options.Weight = None,
    task: options.Task = None,
) -> None:
    """Print a tree's JSON with the same tests, and every answer and figure from a file."""
    from tsdt_cli.commands.holdout import read_holdout
    from tsdt_cli.files.examples import Roles

    with failing_plainly():
        roles = Roles(label, weight=weight, is_regression=task == "regression")
        frozen, sample, _ = read_holdout(tree, layout, roles)
        typer.echo(json.dumps(frozen._refitted(sample).to_dict()))
