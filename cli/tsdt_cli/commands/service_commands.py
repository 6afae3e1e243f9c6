"""The subcommands that run the service, or talk to it."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from tsdt_cli.commands import options
from tsdt_cli.commands.terminal import failing_plainly, notes, output, warn
from tsdt_cli.files.layout import Layout, is_topic
from tsdt_service._api.ids import spelt_as
from tsdt_service._config import Config

commands = typer.Typer()


def _setting(name: str, meaning: str, **limits: Any) -> Any:
    variable = f"TSDT_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", envvar=variable, help=meaning, **limits)


def _port(given: str | int) -> int:
    if str(given).startswith(("tcp://", "udp://")):  # Kubernetes' address of a service named tsdt
        return Config.port
    if not (str(given).strip().isdecimal() and int(given) <= 65535):
        raise typer.BadParameter(f"{given!r} is not a number from 0 to 65535")
    return int(given)


def _times(assignments: list[str]) -> list[str]:
    names: list[str] = []
    for parameter, _, text in (assignment.partition("=") for assignment in assignments):
        if parameter != "time_attributes":
            raise typer.BadParameter("send takes only time_attributes=NAME", param_hint="--set")
        names += text.split(",")
    return names


DataDir = Annotated[Path, _setting("data-dir", "Where the models are kept.", file_okay=False)]
Url = Annotated[str, _setting("url", "The server.")]
Token = Annotated[str | None, typer.Option(envvar="TSDT_WRITE_TOKEN", help="The write token.")]
_URL = f"http://{Config.host}:{Config.port}"


@commands.command(epilog="Example: tsdt send churn.csv --model churn --label Churn")
@options.reads_file
def send(
    layout: Layout,
    *,
    model: Annotated[str, typer.Option(help="Its name. First use creates it.")],
    url: Url = _URL,
    token: Token = None,
    batch_size: Annotated[int, typer.Option(help="Rows in a request.", min=1, max=100_000)] = 2000,
    follow: Annotated[
        bool, typer.Option("--follow", help="Send new lines or records as they come.")
    ] = False,
    retries: Annotated[int, typer.Option(help="For each request that fails.", min=0)] = 6,
    after: Annotated[int, typer.Option(help="Rows to pass over.", min=0)] = 0,
    correct: Annotated[
        bool, typer.Option("--correct", help="Replace the rows whose ids have other content.")
    ] = False,
    label: options.Label,
    task: options.Task = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    weight: options.Weight = None,
    id: options.Id = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="time_attributes=NAME", help="Use a further time too."),
    ] = None,
    seed: options.Seed = 0,
    shuffle: options.Shuffle = False,
    kafka_config: Annotated[
        Path | None,
        typer.Option(help="librdkafka's settings, as NAME=VALUE.", exists=True, dir_okay=False),
    ] = None,
) -> None:
    """Post a file's rows, or the records of kafka://HOST:PORT/TOPIC, to a running service."""
    from tsdt_cli.commands import following
    from tsdt_cli.commands.remote import reaching
    from tsdt_cli.commands.sending import Sending, send_file
    from tsdt_cli.files.examples import Roles

    roles = Roles(
        label, ignore or (), categorical or (), id, weight, times=_times(assignments or [])
    )
    with (
        failing_plainly(),
        reaching(url, model, token, retries=retries, batch_size=batch_size) as remote,
    ):
        if follow and shuffle:
            raise ValueError("--follow does not go with --shuffle")
        if correct and not id:
            raise ValueError("--correct needs --id, to tell which rows are replaced")
        how = Sending(task, batch_size, after, correct, seed if shuffle else None)
        if is_topic(layout.path):
            from tsdt_stream._core.errors import require_extra

            require_extra("reading from Kafka", "kafka", "confluent_kafka")
            from tsdt_cli.commands.kafka.sending import send_topic

            send_topic(remote, layout, roles, how, kafka_config, is_endless=follow)
        elif kafka_config:
            raise ValueError("--kafka-config is for kafka://HOST:PORT/TOPIC, and this is a file")
        else:
            (following.follow if follow else send_file)(remote, layout, roles, how)


@commands.command(epilog="Example: tsdt erase --model churn --events 5001-6000")
def erase(
    more_ids: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    *,
    model: Annotated[str, typer.Option(help="Its name.")],
    ids: Annotated[
        list[str] | None,
        typer.Option("--id", metavar="ID...", help="Erase these ids' rows and decisions for good."),
    ] = None,
    events: Annotated[
        str | None,
        typer.Option(metavar="FIRST-LAST", help="Undo these events, which may then be sent again."),
    ] = None,
    url: Url = _URL,
    token: Token = None,
) -> None:
    """Take rows out of a running service's model."""
    from tsdt_cli.commands.remote import reaching

    if bool(ids) == (events is not None) or (more_ids and not ids):
        raise typer.BadParameter("give either --id or --events")
    with failing_plainly(), reaching(url, model, token) as remote:
        if ids:
            erased = remote.erase(
                [each for text in ids + (more_ids or []) for each in spelt_as(text)]
            )
        else:
            erased = remote.erase(events=_span(events or ""))
    for warning in erased.get("warnings", ()):
        warn(warning)
    output.print(f"Erased {erased['rows']:,} row(s) and {erased['decisions']:,} decision(s).")


def _span(text: str) -> tuple[int, int]:
    if not (
        found := re.fullmatch(
            r"([0-9]+)(?:\s*[-\u2013]\s*([0-9]+))?", text.replace(",", "").strip()
        )
    ):
        raise ValueError(f"--events takes FIRST-LAST, such as 5001-6000, not {text!r}")
    return int(found[1]), int(found[2] or found[1])


@commands.command(epilog="Example: tsdt push churn.tsdt --model churn")
def push(
    file: Annotated[Path, typer.Argument(help="A saved model.", exists=True, dir_okay=False)],
    *,
    model: Annotated[str, typer.Option(help="Its name.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace an existing model's learner, in one step.")
    ] = False,
    url: Url = _URL,
    token: Token = None,
) -> None:
    """Create a model in a running service from a saved one."""
    from tsdt_cli.commands.remote import reaching

    with failing_plainly(), reaching(url, model, token) as remote:
        found = remote.push(file, replace=replace)
    for warning in found["warnings"]:
        warn(warning)
    done = "Pushed" if replace else "Created"
    output.print(f"{done} {model}: {found['n_leaves']:,} leaves from {found['n_seen']:,} rows.")


@commands.command(epilog="Example: tsdt pull --model churn churn.tsdt")
def pull(
    file: Annotated[Path, typer.Argument(help="Where to save it.", dir_okay=False)],
    *,
    model: Annotated[str, typer.Option(help="Its name.")],
    url: Url = _URL,
    token: Token = None,
) -> None:
    """Save a running service's learner, as it is now."""
    from tsdt_cli.commands.remote import reaching

    with failing_plainly(), reaching(url, model, token) as remote:
        remote.pull(file)
        if (release := remote.serving()) is not None:
            warn(f"the file has the learner's latest tree, and not release {release}")
    notes.print(f"Saved to {file}")


@commands.command()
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
    allow_host: Annotated[
        list[str] | None,
        _setting(
            "allow-host", "With no token, answer to this name too. Repeatable.", metavar="NAME"
        ),
    ] = None,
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
    hosts = tuple(" ".join(allow_host or []).replace(",", " ").split())
    with failing_plainly():
        config = Config(
            host, port, data_dir, read_token, write_token, allow_no_token, max_models,
            memory_budget, prefix, hosts,
        )  # fmt: skip
        from tsdt_service._logs import log_as_json
        from tsdt_service._server import prepared_server

        with prepared_server(config) as server:
            log_as_json()
            server.run()


@commands.command()
def backup(
    destination: Annotated[Path, typer.Argument(help="A new or empty folder.", file_okay=False)],
    data_dir: DataDir = Config.data_dir,
) -> None:
    """Copy every model, even while a server runs. To restore, serve the copy as --data-dir."""
    from tsdt_service._disk.backup import back_up

    with failing_plainly():
        typer.echo(f"Copied {back_up(data_dir, destination)} models to {destination}")


@commands.command()
def demo() -> None:
    """Start the service, post a real stream to it, and show the tree that it learns."""
    from tsdt_cli.commands.demo import run_demo

    run_demo()
