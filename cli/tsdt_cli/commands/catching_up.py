"""Passes over the rows at a stream's start that the model has had from it before."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from tsdt_cli.commands.marks import TELLING_ROWS, Ranges, agree, hash_rows, marks_of, spell
from tsdt_cli.files.examples import LabelledRows
from tsdt_stream._core.jit import Flags, Words


class Marked(NamedTuple):
    rows: LabelledRows
    first: int  # the rows before these
    marks: Words  # before the rows, and after each

    @property
    def stop(self) -> int:
        return self.first + len(self.marks) - 1

    def mark_at(self, offset: int) -> str:
        return spell(self.marks[offset - self.first])


class CatchingUp:
    """Holds rows back while they may be an earlier source's, which its next mark will tell."""

    def __init__(self, sources: Mapping[str, Ranges], n_skipped: int, *, has_ids: bool) -> None:
        self._sources, self._has_ids, self._n_known = dict(sources), has_ids, n_skipped
        self._is_matched: set[str] = set()
        self._held: list[Marked] = []
        self._n_rows, self._mark = 0, (0, 0)
        self.first_mark = ""  # of the first row, with which each of its sources' names begins

    def add(self, rows: LabelledRows) -> None:
        marks = marks_of(hash_rows(rows, with_ids=self._has_ids), self._n_rows, self._mark)
        self._held.append(new := Marked(rows, self._n_rows, marks))
        self._n_rows, self._mark = new.stop, tuple(marks[-1].tolist())
        self.first_mark = self.first_mark or spell(marks[1])[:16]
        self._sources = {
            name: ranges
            for name, ranges in self._sources.items()
            if name.startswith(self.first_mark) and self._may_go_on(name, ranges, new)
        }

    def note_pause(self) -> None:
        """A stream that comes again does so at once, and a live one must not be kept waiting."""
        if self._n_rows:
            self._sources = {n: r for n, r in self._sources.items() if n in self._is_matched}

    def note_end(self) -> None:
        self._sources = {}

    def release(self) -> Iterator[tuple[Marked, Flags]]:
        """The rows of which it is now clear whether they are known."""
        while self._held and (not self._sources or self._held[0].stop <= self._n_known):
            part = self._held.pop(0)
            yield part, np.arange(part.first, part.stop) < self._n_known

    def _may_go_on(self, name: str, ranges: Ranges, new: Marked) -> bool:
        for stop, mark in ranges:
            if stop > new.stop:
                return True
            if stop > new.first:
                if not agree(new.marks[stop - new.first], mark):
                    return False
                self._is_matched.add(name)
                if stop >= TELLING_ROWS or stop == ranges[-1][0]:
                    self._n_known = max(self._n_known, stop)
        return False
