"""A stream's lines as events. Each batch is read as a file, by the rules of earlier batches."""

import codecs
from dataclasses import replace
from functools import cache
from reprlib import repr as show

from tsdt_cli.commands.terminal import warn
from tsdt_cli.files.examples import Examples, LabelledRows, NoLabelError, Roles
from tsdt_cli.files.kinds import CellKind
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.table import Table, open_table

_RULES = {"marks": "decimal mark", "units": "unit", "date_orders": "date order", "zones": "zone"}


class BatchReader:
    def __init__(self, layout: Layout, roles: Roles) -> None:
        """`layout` names a scratch file, to which each batch is written."""
        self._layout, self._roles = replace(layout, skip=None), roles
        self._header: bytes | None = None
        self._kinds: dict[str, CellKind] = {}
        self._n_read = 0
        self._warn_once = cache(warn)
        self.categorical: set[str] = set()  # the columns whose numbers are categories

    def read(self, lines: list[bytes]) -> list[LabelledRows]:
        if self._header is None:
            is_json = lines[0].removeprefix(codecs.BOM_UTF8).startswith(b"{")
            self._header = b""
            if not (is_json or self._layout.header is False):
                self._header, *lines = lines
                self._layout = replace(self._layout, header=True, skip=0)
        self._layout.path.write_bytes(self._header + b"".join(lines))
        try:
            batches = self._batches() if lines else []
        except NoLabelError:
            warn(f"left out {len(lines):,} row(s) with no value in {show(self._roles.label)}")
            batches = []
        except ValueError as error:
            rows = f"rows {self._n_read + 1:,} to {self._n_read + len(lines):,}"
            raise ValueError(f"{rows} were not sent; read as a file, they give: {error}") from None
        self._n_read += len(lines)
        return batches

    def _batches(self) -> list[LabelledRows]:
        with open_table(self._layout, self._roles.label, self._say) as table:
            label, known = table.find(self._roles.label), dict(self._kinds)
            if known.get(label) == "number":  # Held to numbers, the label 2+ would be read as 2.
                del known[label]
            examples = Examples(table, self._roles, self._say, known)
            for name, kind in examples.shown_kinds.items():
                if self._kinds.setdefault(name, kind) != kind:
                    raise ValueError(f"column {show(name)} held numbers, but now has {kind}")
            self._remember(table)
            self.categorical = examples.numbers_as_categories
            return list(examples.batches(None, with_ids=True))

    def _remember(self, table: Table) -> None:
        remembered = dict(self._layout.remembered)
        for rule, meaning in _RULES.items():
            before = remembered.get(rule, {})
            for name, now in table.rules.get(rule, {}).items():
                if now and before.setdefault(name, now) != now:
                    raise ValueError(
                        f"column {show(name)} had the {meaning} {before[name]!r}, but now {now!r}"
                    )
            remembered[rule] = before
        self._layout = replace(self._layout, remembered=remembered)

    def _say(self, warning: str) -> None:
        if not warning.endswith("has no values"):  # An empty column is normal in a few rows.
            self._warn_once(warning)
