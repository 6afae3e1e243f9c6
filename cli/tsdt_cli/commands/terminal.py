"""Results go to standard output; notes, progress and errors to standard error."""

import io
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

_FIGURES = r"\((?:[^()]*% of [^()]+|[\d,]+ rows?)\)$"  # of a leaf
_plain_console = partial(Console, markup=False, highlight=False, emoji=False, soft_wrap=True)
output = _plain_console()
notes = _plain_console(stderr=True)


def warn(message: str) -> None:
    notes.print(Text.assemble(("warning: ", "yellow"), _inert(message)))


def print_tree(text: str) -> None:
    styled = Text(text.rstrip())
    styled.highlight_regex(r"(?m)^[│├└─ ]+|^\* also.*|" + _FIGURES, "dim")
    styled.highlight_regex(rf"(?m)(?<=→ ).*(?= {_FIGURES})", "bold cyan")
    output.print(styled)


@contextmanager
def progress_bar(
    title: str, count: Callable[[], int], unit: str = "rows", *, is_shown: bool = True
) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the number done. `count` runs only if the bar is shown."""
    rows = TextColumn("{task.completed:,} " + unit)
    columns = (TextColumn(title), BarColumn(), TaskProgressColumn(), rows, TimeElapsedColumn())
    is_hidden = not (is_shown and notes.is_terminal)
    with Progress(
        *columns, console=notes, transient=True, redirect_stdout=False, disable=is_hidden
    ) as bar:
        task = bar.add_task("", total=None)
        bar.update(task, total=None if is_hidden else count())
        yield lambda n_done: bar.update(task, completed=n_done)


@contextmanager
def failing_plainly() -> Iterator[None]:
    _allow_any_output()
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            yield
    except BrokenPipeError:
        raise  # Typer ends quietly, as `| head` expects
    except (ModuleNotFoundError, OSError, ValueError) as error:
        notes.print(Text.assemble(("tsdt: ", "red"), _inert(str(error))))
        raise typer.Exit(1) from None


def _allow_any_output() -> None:
    """Windows gives a file or a pipe a code page, which has neither a tree's lines nor all text."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        if sys.stdout.isatty():
            sys.stdout.reconfigure(errors="replace")
        else:
            sys.stdout.reconfigure(encoding="utf-8")


def _inert(text: str) -> str:
    """A file or a server may have put escape codes in a message."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
