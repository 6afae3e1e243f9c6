"""Results go to standard output; notes, progress and errors to standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

_PLAIN: dict[str, bool] = {"markup": False, "highlight": False, "emoji": False, "soft_wrap": True}
output = Console(**_PLAIN)  # type: ignore[arg-type]
notes = Console(stderr=True, **_PLAIN)  # type: ignore[arg-type]


def warn(message: str) -> None:
    notes.print(Text.assemble(("warning: ", "yellow"), _inert(message)))


def print_tree(text: str) -> None:
    styled = Text(text.rstrip())
    styled.highlight_regex(r"(?m)^[│├└─ ]+|^\* also.*|\(\d+% of [^()]+\)$", "dim")
    styled.highlight_regex(r"(?m)(?<=→ ).*(?= \(\d+% of [^()]+\)$)", "bold cyan")
    output.print(styled)


@contextmanager
def progress_bar(title: str, *, is_shown: bool = True) -> Iterator[Callable[[float, int], None]]:
    """Gives a function that takes the share done, and the rows so far."""
    rows = TextColumn("{task.fields[n_rows]:,} rows")
    columns = (TextColumn(title), BarColumn(), TaskProgressColumn(), rows, TimeElapsedColumn())
    is_hidden = not (is_shown and notes.is_terminal)
    with Progress(
        *columns, console=notes, transient=True, redirect_stdout=False, disable=is_hidden
    ) as bar:
        task = bar.add_task("", total=1, n_rows=0)
        yield lambda share, n_rows: bar.update(task, completed=share, n_rows=n_rows)


@contextmanager
def failing_plainly() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # Typer ends quietly, as `| head` expects
    except (OSError, ValueError) as error:
        notes.print(Text.assemble(("tsdt: ", "red"), _inert(str(error))))
        raise typer.Exit(1) from None


def _inert(text: str) -> str:
    """A file or a server may have put escape codes in a message."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
