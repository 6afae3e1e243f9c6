"""Points in long work at which a host may hold it up, or stop it as an interrupt would."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_hook: ContextVar[Callable[[], None] | None] = ContextVar("hook", default=None)


def pause() -> None:
    if hook := _hook.get():
        hook()


@contextmanager
def at_each_pause(hook: Callable[[], None] | None) -> Iterator[None]:
    """In this thread. Whatever the hook does, short of raising, changes no result."""
    token = _hook.set(hook)
    try:
        yield
    finally:
        _hook.reset(token)
