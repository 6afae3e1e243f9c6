"""The `tsdt` command. Each subcommand imports what it needs, so that `--help` is quick."""

import gc
import json
from pathlib import Path
from typing import Annotated, Any

import typer

from tsdt_service._cli import options
from tsdt_service._cli.choices import AGENTS, ListingCommand, check_choice, check_offered
from tsdt_service._cli.terminal import failing_plainly, notes, output, print_tree, warn
from tsdt_service._config import Config
from tsdt_service._tables.layout import Layout


class _Program(typer.Typer):
    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        # Imports make a great many objects that last, and walking them takes a tenth of a run.
        gc.set_threshold(100_000)
        try:
            return super().__call__(*arguments, **settings)
        finally:
            gc.freeze()


app = _Program(
    help="Small, accurate decision trees for data streams.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _setting(name: str, meaning: str, **limits: Any) -> Any:
    variable = f"TSDT_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", envvar=variable, help=meaning, **limits)


def _port(given: str | int) -> int:
    if str(given).startswith(("tcp://", "udp://")):  # Kubernetes' address of a service named tsdt
        return Config.port
    if not (str(given).strip().isdecimal() and int(given) <= 65535):
        raise typer.BadParameter(f"{given!r} is not a number from 0 to 65535")
    return int(given)


DataDir = Annotated[Path, _setting("data-dir", "Where the models are kept.", file_okay=False)]
Url = Annotated[str, _setting("url", "The server.")]
Token = Annotated[str | None, typer.Option(envvar="TSDT_WRITE_TOKEN", help="The write token.")]
_URL = f"http://{Config.host}:{Config.port}"


@app.command(
    cls=ListingCommand,
    epilog="Example: tsdt learn churn.csv --label Churn --ignore id --save churn.tsdt",
)
def learn(
    file: options.File,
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
    shuffle: options.Shuffle = False,
    missing: options.Missing = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
    skip: options.Skip = None,
    sheet: options.Sheet = None,
) -> None:
    """Learn a tree from a file, and print it."""
    if resume and (learner or assignments or costs or max_leaves or split_penalty is not None):
        raise typer.BadParameter("a saved model keeps its own parameters", param_hint="--resume")
    is_agent = learner in AGENTS
    if is_agent and split_penalty is not None:
        raise typer.BadParameter("use --set max_splits=N instead", param_hint="--split-penalty")
    of_default: dict[str, Any] = {
        "--cost": costs,
        "--max-leaves": max_leaves,
        "--frontier": frontier,
    }
    of_default["--task regression"] = task == "regression"
    check_offered(learner, of_default, of_streams={"--weight": weight})
    if frontier and as_json:
        raise typer.BadParameter("--json prints only the tree", param_hint="--frontier")
    from tsdt_service._cli import learning, report
    from tsdt_service._tables.examples import Roles

    layout = Layout(file, missing, encoding, delimiter, decimal, header, skip, sheet)
    roles = Roles(label, ignore or (), categorical or (), weight=weight)
    model: Any
    with failing_plainly():
        if save:
            learning.check_writable(save, file)
        if is_agent:
            from tsdt_service._cli import growing

            agent = growing.new_agent(learner, seed, assignments or ())
            model = growing.grow_on_file(agent, layout, roles)
            verdict = growing.verdict(model)
        else:
            flags = {
                "split_penalty": split_penalty,
                "seed": seed,
                "max_leaves": max_leaves,
                "class_costs": learning.read_costs(costs),
            }
            if resume:
                model = learning.load_model(resume, task)
            else:
                model = learning.new_model(learner, task, flags, assignments or ())
            order = seed if shuffle else None
            model, scores = learning.learn_file(model, layout, roles, order, is_new=not resume)
            trees = (
                model.conclude(with_frontier=frontier)
                if frontier or model.learner != "classic"
                else {}
            )
            report.print_warnings(model)
            verdict = report.verdict(model, scores)
            verdict += f"\n\n{report.frontier_table(trees)}" if frontier else ""
        if save:
            model.save(save)
        if as_json:
            typer.echo(json.dumps(model.tree.to_dict()))
        else:
            print_tree(model.tree.export())
            output.print(f"\n{verdict}")
        if save:
            notes.print(f"Saved to {save}")


@app.command(epilog="Example: tsdt predict churn.tsdt new.csv --keep id --proba > scores.csv")
def predict(
    model: options.SavedModel,
    file: options.File,
    *,
    keep: options.Keep = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines, not CSV.")] = False,
    missing: options.Missing = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
    skip: options.Skip = None,
    sheet: options.Sheet = None,
) -> None:
    """Print a saved model's prediction for each row of a file."""
    from tsdt_service._cli.predicting import predict_file

    with failing_plainly():
        layout = Layout(file, missing, encoding, delimiter, decimal, header, skip, sheet)
        predict_file(model, layout, keep or (), with_proba=proba, as_json=as_json)


@app.command(cls=ListingCommand, epilog="Example: tsdt show churn.tsdt --format svg > churn.svg")
def show(
    model: options.SavedModel,
    format: Annotated[
        str,
        typer.Option(
            "--format", "-f", help="sql and python are code that predicts.", callback=check_choice
        ),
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
    from tsdt_stream._engine import check_option, open_tree

    with failing_plainly():
        loaded, *_ = open_tree(model)
        given = {"dialect": dialect, "proba_of": proba_of}
        for name in (name for name, value in given.items() if value is not None):
            check_option(name, format)
        text = json.dumps(loaded.to_dict()) if format == "json" else loaded.export(format, **given)
        if format == "sql" and dialect is None:
            warn("this is standard SQL, which MySQL and Spark misread; name your --dialect")
        if format == "text":
            print_tree(text)
        else:
            typer.echo(text.rstrip().encode())


@app.command(epilog="Example: tsdt send churn.csv --model churn --label Churn --id customerID")
def send(
    file: options.File,
    *,
    model: Annotated[str, typer.Option(help="Its name. First use creates it.")],
    url: Url = _URL,
    token: Token = None,
    batch_size: Annotated[int, typer.Option(help="Rows in a request.", min=1, max=100_000)] = 2000,
    follow: Annotated[
        bool, typer.Option("--follow", help="Send a growing file's or a pipe's lines as they come.")
    ] = False,
    retries: Annotated[int, typer.Option(help="For each request that fails.", min=0)] = 6,
    after: Annotated[int, typer.Option(help="Rows that an earlier run has sent.", min=0)] = 0,
    label: options.Label,
    task: options.Task = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    weight: options.Weight = None,
    id: options.Id = None,
    seed: options.Seed = 0,
    shuffle: options.Shuffle = False,
    missing: options.Missing = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
    skip: options.Skip = None,
    sheet: options.Sheet = None,
) -> None:
    """Post a file's rows to a running service."""
    from tsdt_service._cli import following
    from tsdt_service._cli.remote import reaching
    from tsdt_service._cli.sending import send_file
    from tsdt_service._tables.examples import Roles

    layout = Layout(file, missing, encoding, delimiter, decimal, header, skip, sheet)
    roles = Roles(label, ignore or (), categorical or (), id, weight)
    with (
        failing_plainly(),
        reaching(url, model, token, retries=retries, batch_size=batch_size) as remote,
    ):
        if follow and (shuffle or after):
            raise ValueError("--follow does not go with --shuffle or --after")
        if follow:
            following.follow(remote, layout, roles, task, batch_size)
        else:
            order = seed if shuffle else None
            send_file(
                remote,
                layout,
                roles,
                shuffle_seed=order,
                n_done=after,
                task=task,
                batch_size=batch_size,
            )


@app.command(epilog="Example: tsdt push churn.tsdt --model churn")
def push(
    file: Annotated[Path, typer.Argument(help="A saved model.", exists=True, dir_okay=False)],
    *,
    model: Annotated[str, typer.Option(help="A name that is not yet in use.")],
    url: Url = _URL,
    token: Token = None,
) -> None:
    """Create a model in a running service from a saved one."""
    from tsdt_service._cli.remote import reaching

    with failing_plainly(), reaching(url, model, token) as remote:
        found = remote.push(file)
    for warning in found["warnings"]:
        warn(warning)
    output.print(f"Created {model}: {found['n_leaves']:,} leaves from {found['n_seen']:,} rows.")


@app.command(epilog="Example: tsdt pull --model churn churn.tsdt")
def pull(
    file: Annotated[Path, typer.Argument(help="Where to save it.", dir_okay=False)],
    *,
    model: Annotated[str, typer.Option(help="Its name.")],
    url: Url = _URL,
    token: Token = None,
) -> None:
    """Save a running service's learner, as it is now."""
    from tsdt_service._cli.remote import reaching

    with failing_plainly(), reaching(url, model, token) as remote:
        remote.pull(file)
        if (release := remote.serving()) is not None:
            warn(f"the file has the learner's latest tree, and not release {release}")
    notes.print(f"Saved to {file}")


@app.command()
def serve(
    *,
    host: Annotated[str, _setting("host", "The address to bind.")] = Config.host,
    port: Annotated[
        int, _setting("port", "The port to bind.", parser=_port, metavar="N")
    ] = Config.port,
    data_dir: DataDir = Config.data_dir,
    write_token: Annotated[str | None, _setting("write-token", "Allows every request.")] = None,
    read_token: Annotated[str | None, _setting("read-token", "Allows reading only.")] = None,
    allow_no_token: Annotated[
        bool, _setting("allow-no-token", "Serve beyond loopback without a token.")
    ] = False,
    max_models: Annotated[
        int, _setting("max-models", "The most models on disk.", min=1)
    ] = Config.max_models,
    memory_budget: Annotated[
        float, _setting("memory-budget", "MiB of models in memory; idle ones leave.", min=0)
    ] = Config.memory_budget,
    prefix: Annotated[
        str, _setting("prefix", "A path that a proxy leaves before ours, such as /tsdt.")
    ] = Config.prefix,
) -> None:
    """Run the HTTP service and its dashboard."""
    with failing_plainly():
        config = Config(
            host, port, data_dir, read_token, write_token, allow_no_token, max_models,
            memory_budget, prefix,
        )  # fmt: skip
        from tsdt_service._logs import log_as_json
        from tsdt_service._server import prepared_server

        with prepared_server(config) as server:
            log_as_json()
            server.run()


@app.command()
def backup(
    destination: Annotated[Path, typer.Argument(help="A new or empty folder.", file_okay=False)],
    data_dir: DataDir = Config.data_dir,
) -> None:
    """Copy every model, even while a server runs. To restore, serve the copy as --data-dir."""
    from tsdt_service._disk.backup import back_up

    with failing_plainly():
        typer.echo(f"Copied {back_up(data_dir, destination)} models to {destination}")


@app.command()
def demo() -> None:
    """Start the service, post a real stream to it, and show the tree that it learns."""
    from tsdt_service._cli.demo import run_demo

    run_demo()
