"""The `tsdt` command. Each subcommand imports what it needs, so that `--help` is quick."""

import gc
from typing import Any

import typer

from tsdt_cli.commands import file_commands, review_commands, service_commands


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
app.add_typer(file_commands.commands)
app.add_typer(review_commands.commands)
app.add_typer(service_commands.commands)
