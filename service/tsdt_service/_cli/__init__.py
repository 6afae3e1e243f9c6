"""The `tsdt` command. Each subcommand imports what it needs, so that `--help` is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from tsdt_service._config import Config

app = typer.Typer(
    help="Small, accurate decision trees for data streams.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _setting(name: str, meaning: str, **limits: Any) -> Any:
    variable = f"TSDT_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", envvar=variable, help=meaning, **limits)


DataDir = Annotated[Path, _setting("data-dir", "Where the models are kept.", file_okay=False)]


@app.command()
def serve(
    *,
    host: Annotated[str, _setting("host", "The address to bind.")] = Config.host,
    port: Annotated[int, _setting("port", "The port to bind.", min=0, max=65535)] = Config.port,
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
) -> None:
    """Run the HTTP service."""
    with _failing_plainly():
        config = Config(
            host, port, data_dir, read_token, write_token, allow_no_token, max_models, memory_budget
        )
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

    with _failing_plainly():
        typer.echo(f"Copied {back_up(data_dir, destination)} models to {destination}")


@app.command()
def demo() -> None:
    """Start the service, post a real stream to it, and show the tree that it learns."""
    from tsdt_service._cli.demo import run_demo

    run_demo()


@contextmanager
def _failing_plainly() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise SystemExit(f"tsdt: {error}") from None
