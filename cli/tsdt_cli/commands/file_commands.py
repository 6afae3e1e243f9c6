"""The subcommands that work on files alone."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tsdt_cli.commands import options
from tsdt_cli.commands.choices import AGENTS, ListingCommand, check_choice, check_offered
from tsdt_cli.commands.terminal import failing_plainly, notes, output, print_tree
from tsdt_cli.files.layout import Layout

commands = typer.Typer()


@commands.command(
    cls=ListingCommand,
    epilog="Example: tsdt learn churn.csv --label Churn --ignore id --save churn.tsdt",
)
@options.reads_file
def learn(
    layout: Layout,
    *,
    label: options.Label,
    task: options.Task = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    weight: options.Weight = None,
    save: Annotated[Path | None, typer.Option(help="Write the model here.", dir_okay=False)] = None,
    resume: Annotated[
        Path | None, typer.Option(help="Go on from this model.", exists=True, dir_okay=False)
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only the tree's JSON.")] = False,
    learner: Annotated[
        str | None,
        typer.Option(
            help="classic is TSDT as published; the last three need the rl extra.",
            callback=check_choice,
            show_default="tsdt",
        ),
    ] = None,
    split_penalty: Annotated[
        float | None,
        typer.Option(
            help="The accuracy or R² that a split must earn: 0.005 gives a small tree.", min=0
        ),
    ] = None,
    max_leaves: Annotated[
        int | None, typer.Option(help="The most leaves, and so rules.", metavar="N", min=1)
    ] = None,
    fixed_splits: Annotated[
        Path | None,
        typer.Option(
            help="A tree's JSON, whose tests the tree must begin with.", exists=True, dir_okay=False
        ),
    ] = None,
    frontier: Annotated[
        bool, typer.Option("--frontier", help="Also print what each further leaf buys.")
    ] = False,
    costs: Annotated[
        list[str] | None,
        typer.Option(
            "--cost",
            metavar="LABEL=COST",
            help="The cost of missing a label; others cost 1. May be repeated, or `balanced`.",
        ),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Another parameter, such as max_depth=3."),
    ] = None,
    seed: options.Seed = 0,
    shuffle: Annotated[
        bool, typer.Option("--shuffle", help="A table: all rows, in no order. The default.")
    ] = False,
    in_order: Annotated[
        bool, typer.Option("--in-order", help="A stream, in the file's order.")
    ] = False,
    time: Annotated[
        str | None, typer.Option(help="A stream, in the order of this time.", metavar="COLUMN")
    ] = None,
    known_at: Annotated[
        str | None,
        typer.Option(help="With --time, learn each label only from this time.", metavar="COLUMN"),
    ] = None,
) -> None:
    """Learn a tree from a file, and print it."""
    constraints = costs or max_leaves or fixed_splits
    if resume and (learner or assignments or constraints or split_penalty is not None):
        raise typer.BadParameter("a saved model keeps its own parameters", param_hint="--resume")
    is_agent = learner in AGENTS
    if is_agent and split_penalty is not None:
        raise typer.BadParameter("use --set max_splits=N instead", param_hint="--split-penalty")
    check_offered(learner, {"--cost": costs, "--max-leaves": max_leaves, "--frontier": frontier})
    check_offered(learner, {"--task regression": task == "regression"})
    check_offered(learner, {"--weight": is_agent and weight})
    check_offered(learner, {"--time": time, "--fixed-splits": fixed_splits})
    _check_one_way(time, known_at, n_others=shuffle + in_order)
    if frontier and as_json:
        raise typer.BadParameter("--json prints only the tree", param_hint="--frontier")
    from tsdt_cli.commands import learning, report, ways
    from tsdt_cli.commands.opening import open_tree
    from tsdt_cli.files.examples import Roles

    roles = Roles(label, ignore or (), categorical or (), weight=weight)
    model: Any
    with failing_plainly():
        if save:
            learning.check_writable(save, layout.path)
        if is_agent:
            from tsdt_cli.commands import growing

            agent = growing.new_agent(learner, seed, assignments or ())
            model = growing.grow_on_file(agent, layout, roles)
            verdict = growing.verdict(model)
        else:
            flags = {
                "split_penalty": split_penalty,
                "seed": seed,
                "max_leaves": max_leaves,
                "fixed_splits": fixed_splits and open_tree(fixed_splits)[0],
                "class_costs": learning.read_costs(costs),
            }
            if resume:
                model = learning.load_model(resume, task)
            else:
                model = learning.new_model(learner, task, flags, assignments or ())
            way = ways.Way(not shuffle, time, known_at)
            way = way if shuffle or in_order or time else ways.way_of(model)
            learnt = ways.learn_file(model, layout, roles, way, seed, with_frontier=frontier)
            model, verdict = learnt.model, report.verdict(learnt)
            report.print_warnings(model)
            verdict += f"\n\n{report.frontier_table(learnt.frontier)}" if frontier else ""
        if save:
            model.save(save)
        if as_json:
            typer.echo(json.dumps(model.tree.to_dict()))
        else:
            print_tree(model.tree.export())
            output.print(f"\n{verdict}")
        if save:
            notes.print(f"Saved to {save}")


def _check_one_way(time: str | None, known_at: str | None, *, n_others: int) -> None:
    if n_others + bool(time) > 1:
        raise typer.BadParameter("give only one of --shuffle, --in-order and --time")
    if known_at and not time:
        raise typer.BadParameter("name each row's own time with --time", param_hint="--known-at")


@commands.command(epilog="Example: tsdt predict churn.tsdt new.csv --keep id --proba > scores.csv")
@options.reads_file
def predict(
    model: options.SavedModel,
    layout: Layout,
    *,
    keep: options.Keep = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Add each row's rule and its conditions.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines, not CSV.")] = False,
) -> None:
    """Print a saved model's prediction for each row of a file."""
    from tsdt_cli.commands.predicting import predict_file

    with failing_plainly():
        predict_file(
            model, layout, keep or (), with_proba=proba, with_reasons=reasons, as_json=as_json
        )


@commands.command(
    cls=ListingCommand, epilog="Example: tsdt show churn.tsdt --format svg > churn.svg"
)
def show(
    model: options.SavedModel,
    format: Annotated[
        str,
        typer.Option("--format", "-f", help="sql, python and onnx predict.", callback=check_choice),
    ] = "text",
    proba_of: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="Make the SQL or Python give this class's probability."),
    ] = None,
    dialect: Annotated[
        str | None,
        typer.Option(help="The SQL's database: postgres, mysql, sqlite, duckdb or spark."),
    ] = None,
) -> None:
    """Print a saved model's tree."""
    from tsdt_cli.commands.opening import open_tree
    from tsdt_stream._tree.exports.formats import ONNX, export_bytes, given_options

    with failing_plainly():
        loaded, *_ = open_tree(model)
        given = given_options(format, dialect=dialect, proba_of=proba_of)
        if format == ONNX and sys.stdout.isatty():
            raise ValueError("an ONNX model is no text; add `> tree.onnx` to save it")
        if format == "text":
            print_tree(loaded.export())
        elif format == "json":
            typer.echo(json.dumps(loaded.to_dict()))
        else:
            typer.echo(export_bytes(loaded._flat, format, **given), nl=False)
