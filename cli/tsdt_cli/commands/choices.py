"""Options whose choices the library lists. Its import is slow, so it waits until one is used."""

from typing import Any

import typer
from typer.core import TyperCommand

AGENTS = ("dqn", "ddqn", "naf")  # The solvers of tsdt_stream.rl, whose list needs the extra.


def _choices() -> dict[str | None, tuple[str, ...]]:
    from tsdt_stream._engine import LEARNERS, REGRESSOR  # noqa: PLC0415
    from tsdt_stream._tree.exports.formats import FORMATS  # noqa: PLC0415

    learners = (name for name in LEARNERS if name != REGRESSOR)  # --task chooses the regressor.
    return {"learner": (*learners, *AGENTS), "format": FORMATS}


def check_choice(option: typer.CallbackParam, value: str | None) -> str | None:
    if value is not None and value not in (choices := _choices()[option.name]):
        raise typer.BadParameter(f"{value!r} is not one of {', '.join(choices)}")
    return value


class ListingCommand(TyperCommand):
    """A command whose help names each option's choices."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        option: Any
        for option in self.params:
            if choices := _choices().get(option.name):
                option.help = f"One of {', '.join(choices)}. {option.help}"
        super().format_help(ctx, formatter)


def check_offered(learner: str | None, flags: dict[str, Any]) -> None:
    """Refuse each of these flags that is given, unless the learner is the default."""
    for flag, value in flags.items():
        if value and learner not in (None, "tsdt"):
            raise typer.BadParameter(f"the {learner} learner does not offer it", param_hint=flag)
