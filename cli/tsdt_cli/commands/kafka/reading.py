"""Records as events, by the rules of JSON Lines. A bad one is set aside, with its cause."""

import codecs
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from reprlib import repr as show
from typing import Any

import numpy as np
from pydantic_core import from_json

from tsdt_cli.commands.terminal import warn
from tsdt_cli.files.casts import PLAIN
from tsdt_cli.files.examples import Examples, LabelledRows, NoLabelError, Roles
from tsdt_cli.files.faults import AmbiguityError, RowsError
from tsdt_cli.files.kinds import CellKind
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.table import Table, open_table

Lines = dict[int, bytes]  # by the caller's numbers, which the rows get as their places
Refuse = Callable[[int, str], None]


class RecordReader:
    def __init__(self, layout: Layout, roles: Roles, *, checks_names: bool) -> None:
        """`layout` names a scratch file. With `checks_names`, the first rows need every column."""
        self._layout, self._roles, self._checks_names = layout, roles, checks_names
        self._unread = tuple(f"{name.strip().casefold()}." for name in roles.ignore)
        self._warn_once = cache(warn)
        self.categorical: set[str] = set()  # the columns whose numbers are categories

    def lines_of(self, values: list[bytes | None], refuse: Refuse) -> Lines:
        """The records that may stand as lines of a file."""
        lines = {}
        for number, value in enumerate(values):
            line = (value or b"").removeprefix(codecs.BOM_UTF8)
            try:
                if not isinstance(fields := from_json(line), dict):
                    raise TypeError("it is no JSON object")
                if b"[" in line and (name := next(self._lists_in(fields), None)):
                    raise TypeError(f"{show(name)} holds a list; to leave it out, --ignore it")
                lines[number] = line.replace(b"\n", b" ").replace(b"\r", b" ")
            except TypeError as error:
                refuse(number, str(error))
            except ValueError as error:
                refuse(number, f"it is not JSON in UTF-8: {error}" if line else "it is empty")
        return lines

    def read(
        self, lines: Lines, known: Mapping[str, CellKind], refuse: Refuse
    ) -> list[LabelledRows]:
        """`known` has the model's kinds. Where a fault names no row, each half is tried alone."""
        while lines:
            numbers = np.array(list(lines))
            try:
                batches = self._as_file(lines, known)
            except (AmbiguityError, _NameError):
                raise
            except ValueError as error:
                causes = error.causes if isinstance(error, RowsError) else {}
                if not causes and len(lines) > 1:
                    halves = ({n: lines[n] for n in h.tolist()} for h in np.array_split(numbers, 2))
                    return [rows for half in halves for rows in self.read(half, known, refuse)]
                bad = {numbers.item(at - 1): why for at, why in (causes or {1: str(error)}).items()}
                for number, cause in bad.items():
                    refuse(number, cause)
                lines = {number: line for number, line in lines.items() if number not in bad}
                continue
            batches = [rows._replace(places=numbers[rows.places - 1]) for rows in batches]
            read = np.concatenate([numbers[:0], *(rows.places for rows in batches)])
            for number in numbers[~np.isin(numbers, read)]:
                refuse(int(number), f"it has no value in {show(self._roles.label)}")
            return batches
        return []

    def _lists_in(self, fields: dict[str, Any], prefix: str = "") -> Iterator[str]:
        for key, value in fields.items():
            name = prefix + key
            if isinstance(value, list | dict) and not f"{name.casefold()}.".startswith(
                self._unread
            ):
                yield from [name] if isinstance(value, list) else self._lists_in(value, f"{name}.")

    def _as_file(self, lines: Lines, known: Mapping[str, CellKind]) -> list[LabelledRows]:
        self._layout.path.write_bytes(b"\n".join(lines.values()))
        label, known = self._roles.label, dict(known)
        with open_table(self._layout, label, self._say) as table:
            if not table.match(label):
                return []
            for name in filter(None, (self._roles.id, self._roles.weight)):
                if not table.match(name):
                    raise RowsError(
                        "", dict.fromkeys(range(1, len(lines) + 1), f"it has no {name!r}")
                    )
            if known.get(label) == "number" and not self._roles.is_regression:
                _check_labels(table, table.find(label))
            examples = Examples(table, self._roles_in(table), self._say, known)
            try:
                batches = list(examples.batches(None, with_ids=True))
            except NoLabelError:
                return []
            self._checks_names, self.categorical = False, examples.numbers_as_categories
            before = self._layout.remembered
            rules = {
                r: before.get(r, {}) | v for r, v in table.rules.items() if isinstance(v, dict)
            }
            self._layout = replace(self._layout, remembered={**before, **rules})
            return batches

    def _roles_in(self, table: Table) -> Roles:
        """A few records may lack a key, but a slip in a name must not pass."""

        def is_there(name: str) -> bool:
            try:
                return bool(table.find_all(name))
            except ValueError as error:
                if self._checks_names:
                    raise _NameError(str(error)) from None
                return False

        named = {role: getattr(self._roles, role) for role in ("ignore", "categorical", "times")}
        found: Any = {role: list(filter(is_there, names)) for role, names in named.items()}
        return self._roles._replace(**found)

    def _say(self, warning: str) -> None:
        if not re.search(r"has no values$|^left out [\d,]+ row", warning):
            self._warn_once(warning)


class _NameError(ValueError):
    pass


def _check_labels(table: Table, label: str) -> None:
    """Held to numbers, the label 2+ would be read as 2."""
    if table.source.types[label] in ("JSON", "VARCHAR"):
        texts = (t for [part] in table.queries.rows([(label, "text")]) for t in part.to_pylist())
        causes = {
            place: f"the labels are numbers, but this is {show(text)}"
            for place, text in enumerate(texts, 1)
            if text and not re.match(PLAIN, text.strip())
        }
        if causes:
            raise RowsError("", causes)
