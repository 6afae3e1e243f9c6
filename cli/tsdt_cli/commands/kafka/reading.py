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
from tsdt_stream._core.jit import Longs

Lines = dict[int, bytes]  # by the caller's numbers, which the rows get as their places
Refuse = Callable[[int, str], None]

_BLANK = "(blank)"  # a feature with no value, since a few records may have no other


class RecordReader:
    def __init__(self, layout: Layout, roles: Roles, *, checks_names: bool) -> None:
        """`layout` names a scratch file. With `checks_names`, the first rows need ignored keys."""
        self._layout, self._checks_names = layout, checks_names
        self._roles = roles._replace(may_add_time=True)
        self._unread = tuple(f"{name.strip().casefold()}." for name in roles.ignore)
        self._warn_once = cache(warn)
        self.categorical: set[str] = set()  # the columns whose numbers are categories
        self.declared: set[str] = set()  # all those of --categorical, as the records spell them

    @property
    def habits(self) -> str:
        """The date order and the decimal mark, once any record has shown them."""
        return f"{self._layout.date_order or ''} {self._layout.decimal or ''}"

    def keep_to(self, habits: str) -> None:
        """Those that came first stand, so that no later record changes how another is read."""
        layout, (order, _, mark) = self._layout, habits.partition(" ")
        order, mark = layout.date_order or order, layout.decimal or mark
        self._layout = replace(layout, date_order=order or None, decimal=mark or None)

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
            except _NameError:
                raise
            except AmbiguityError as error:  # Its row is one of the scratch file.
                raise ValueError(re.sub(r"^row \d+: ", "", str(error))) from None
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
            batches = [_placed(rows, numbers) for rows in batches]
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
        self._layout.path.write_bytes(
            b"\n".join([*lines.values(), b'{"%b": null}' % _BLANK.encode()])
        )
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
            order = min(table.rules.get("date_orders", {}).values(), default="")
            self.keep_to(f"{order} {',' * (',' in table.rules.get('marks', {}).values())}")
            return batches

    def _roles_in(self, table: Table) -> Roles:
        """A few records may lack a key, but a slip in --ignore must let no feature in."""

        def is_there(name: str, role: str) -> bool:
            try:
                return bool(table.find_all(name))
            except ValueError:
                if self._checks_names and role == "ignore":
                    keys = show([key for key in table.names if key != _BLANK])
                    raise _NameError(
                        f"--ignore has {show(name)}, but the keys are {keys}"
                    ) from None
                return False

        named = {role: getattr(self._roles, role) for role in ("ignore", "categorical", "times")}
        self.declared = {table.match(name) or name for name in self._roles.categorical}
        found: Any = {
            role: [n for n in names if is_there(n, role)] for role, names in named.items()
        }
        return self._roles._replace(**found)

    def _say(self, warning: str) -> None:
        if not re.search(r"has no values$|^left out [\d,]+ row", warning):
            self._warn_once(warning)


def _placed(rows: LabelledRows, numbers: Longs) -> LabelledRows:
    X = rows.X.drop_columns(_BLANK) if rows.X.num_columns > 1 else rows.X
    return rows._replace(X=X, places=numbers[rows.places - 1])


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
