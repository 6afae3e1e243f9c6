"""The `tsdt` command. Each subcommand imports what it needs, so that `--help` is quick."""

from typing import Annotated

import typer

app = typer.Typer(
    help="Small, accurate decision trees for data streams.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
def serve(
    host: Annotated[str, typer.Option(envvar="TSDT_HOST", help="Address to bind.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="TSDT_PORT", min=0, max=65535)] = 8000,
) -> None:
    """Run the HTTP service."""
    import uvicorn

    from tsdt_service._http.app import create_app
    from tsdt_service._registry import Registry

    uvicorn.run(create_app(Registry()), host=host, port=port, access_log=False)


@app.command()
def demo() -> None:
    """Start the service, post a real stream to it, and show the tree that it learns."""
    from tsdt_service._cli.demo import run_demo

    run_demo()
