"""Which columns hold times, and how each is spelt; or a refusal, and never a guess."""

from collections import Counter
from collections.abc import Callable, Collection
from itertools import chain
from reprlib import repr as show
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.files.cells import markers_of, tidied
from tsdt_cli.files.epochs import count_in
from tsdt_cli.files.faults import AmbiguityError
from tsdt_cli.files.kinds import is_time_type
from tsdt_cli.files.queries import Queries
from tsdt_cli.files.times import ORDERS, Spelling, Written, as_times, may_be_times

_FEW_WORDS = 3
_MEANINGS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}


class TimeColumns:
    def __init__(self, queries: Queries, warn: Callable[[str], None]) -> None:
        self._queries, self._source, self._warn = queries, queries.source, warn
        self._markers = pa.array(markers_of(self._source.layout))
        self._spellings: dict[str, Spelling] = {}
        self._zones: dict[str, str] = {}

    @property
    def rules(self) -> dict[str, Any]:
        orders = {name: found.order for name, found in self._spellings.items() if found.order}
        return {"date_orders": orders, "zones": self._zones}

    def are_times(self, texts: pa.Array) -> bool:
        """A few words leave a column one of times, to be refused later."""
        if not may_be_times(texts):
            return False
        written = self._written(texts)
        n_times = written.count_times(is_named=False)
        n_words = len(written.texts) - n_times
        return n_words < n_times and n_words <= max(_FEW_WORDS, n_times // 10)

    def settle(self, sample: pa.Table, names: Collection[str]) -> dict[str, pa.Array]:
        """Decide how these columns are read, and return the sample's times."""
        texts = {name: pc.unique(sample[name].drop_null()) for name in names}
        late = [name for name, distinct in texts.items() if not len(distinct)]
        texts |= self._queries.distinct(late, is_sample=True)
        unordered = {}
        for name, distinct in texts.items():
            written = self._written(distinct)
            self._spellings[name] = self._spelling(name, written)
            if written.needs_order:
                unordered[name] = written
            if len(written.texts) and self._spellings[name].type != pa.date32():
                self._check_zone(name)
        self._settle_orders(unordered)
        return {
            name: self.cast(name, tidied(sample[name].combine_chunks(), self._markers))
            for name in names
        }

    def cast(self, name: str, cells: pa.Array) -> pa.Array:
        spelling = self._spellings[name]
        if pa.types.is_string(cells.type):
            return as_times(cells, self._source.db, spelling)
        return cells.cast(spelling.type, safe=False)

    def _written(self, texts: pa.Array) -> Written:
        return Written(self._source.db, pc.unique(tidied(texts, self._markers).drop_null()))

    def _spelling(self, name: str, written: Written) -> Spelling:
        if is_time_type(sql_type := self._source.types[name]):
            zone = self._source.declared.zones.get(name, "UTC") if "ZONE" in sql_type else None
            return Spelling(sql_type.startswith(("DATE", "TIMESTAMP")), sql_type != "DATE", zone)
        if not len(written.texts):
            return Spelling()
        if count := count_in(written.texts):
            return Spelling(True, count.has_clock(written.texts), count.zone, unit=count)
        if not written.count_times(is_named=True):
            text = written.texts[0].as_py()
            raise ValueError(
                f"{self._queries.place_of(name, text)}: column {show(name)} must hold times, such "
                f"as 2026-01-31 09:30, but has {show(text)}"
            )
        return written.spelling()

    def _check_zone(self, name: str) -> None:
        now = self._zones[name] = "given" if self._spellings[name].zone else "none"
        if self._source.layout.remembered.get("zones", {}).get(name, now) != now:
            has, had = ("a zone or an offset", "none") if now == "given" else ("no zone", "one")
            self._warn(
                f"the times in column {show(name)} have {has}, but were learnt with {had}, so "
                "their hours may not be the model's"
            )

    def _settle_orders(self, columns: dict[str, Written]) -> None:
        """An order is the user's, or the column's own, the other columns' or the saved model's."""
        layout = self._source.layout
        found: dict[str, tuple[list[str], str | None]]
        if layout.date_order:
            found = {name: ([layout.date_order], None) for name in columns}
        else:
            found = {name: self._orders(name, written) for name, written in columns.items()}
        shown = {orders[0] for orders, _ in found.values() if len(orders) == 1}
        remembered = layout.remembered.get("date_orders", {})
        for name, (orders, doubtful) in found.items():
            hints = (set(orders), shown, {remembered.get(name)}, set(remembered.values()))
            order = next((o for hint in hints for o in orders if hint == {o}), None)
            if doubtful and not order:
                ways = ", or ".join(f"--date-order {o} for {_MEANINGS[o]}" for o in orders)
                raise AmbiguityError(
                    f"{self._queries.place_of(name, doubtful)}: in column {show(name)}, "
                    f"{doubtful!r} is ambiguous, as no date shows which number is the day and "
                    f"which the month; pass {ways}"
                )
            self._spellings[name] = self._spellings[name]._replace(order=order)

    def _orders(self, name: str, sample: Written) -> tuple[list[str], str | None]:
        """The orders that fit most dates, and a date that they read differently."""
        orders, n_read, doubtful = list(ORDERS), Counter[str](), None
        rest = (self._written(rows[name].combine_chunks()) for rows in self._queries.texts([name]))
        for written in chain([sample], rest):
            days = {order: written.days(order) for order in orders}
            n_read.update({order: len(d) - d.null_count for order, d in days.items()})
            orders = [order for order in orders if n_read[order] == max(n_read.values())]
            # Nearly any 31/01/26 could have its year first, but would then scatter over decades.
            if len(orders) > 1 and "ymd" in orders and _span(days["ymd"]) >= _span(days[orders[0]]):
                orders.remove("ymd")
            if len(orders) == 1:
                return orders, None
            for order in orders[1:]:
                differing = written.texts.filter(pc.not_equal(days[orders[0]], days[order]))
                doubtful = doubtful or next(iter(differing[:1].to_pylist()), None)
        return orders, doubtful


def _span(days: pa.Array) -> int:
    first, last = pc.min_max(days.cast(pa.int32())).as_py().values()
    return int((last or 0) - (first or 0))
