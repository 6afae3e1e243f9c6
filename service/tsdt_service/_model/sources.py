"""How far each source of events, such as a file, has been learnt. Its size makes no difference."""

from typing import Any, NamedTuple

from tsdt_service._api.errors import ConflictError
from tsdt_service._api.messages import SourceRange

MOST_RANGES, _MOST_OF_ONE = 16_384, 32
_RANGE_BYTES = 400


class Span(NamedTuple):
    """The offsets of a source that a batch covers, and the sender's mark of all up to there."""

    source: str
    start: int
    stop: int
    mark: str


class _Range(NamedTuple):
    stop: int  # It starts where the one before stops.
    mark: str
    first_event: int
    last_event: int


class Sources:
    """The sources that were extended longest ago are forgotten first, and positions last."""

    def __init__(self, stored: dict[str, list[Any]] | None = None) -> None:
        self.ranges = {
            source: [_Range(*each) for each in ranges] for source, ranges in (stored or {}).items()
        }
        self._n_ranges = sum(map(len, self.ranges.values()))

    @property
    def n_bytes(self) -> int:
        return _RANGE_BYTES * self._n_ranges

    def listed(self) -> dict[str, list[SourceRange]]:
        return {
            source: [SourceRange(stop=each.stop, mark=each.mark) for each in ranges]
            for source, ranges in self.ranges.items()
        }

    def is_repeat(self, span: Span) -> bool:
        """Whether the span brings nothing new. Raises unless it otherwise comes next."""
        ranges = self.ranges.get(span.source, [])
        if span.start == span.stop or any(each[:2] == span[2:] for each in ranges):
            return True
        if span.start != (reached := ranges[-1].stop if ranges else 0):
            raise ConflictError(
                f"the source has been learnt up to offset {reached:,}, not {span.start:,}; "
                "another program may be sending it too"
            )
        return False

    def extend(self, span: Span, first_event: int, last_event: int) -> None:
        ranges = self.ranges[span.source] = self.ranges.pop(span.source, [])
        # With no mark, a source is only a position in a log, which no erasure takes back.
        ranges.append(_Range(span.stop, span.mark, first_event if span.mark else 0, last_event))
        if not span.mark and len(ranges) > 1 and not ranges[-2].mark:
            del ranges[-2]
        elif len(ranges) > _MOST_OF_ONE:
            # The shortest pair is joined, so that the marks stay spread. The first mark stays.
            at = min(range(2, len(ranges)), key=lambda at: ranges[at].stop - ranges[at - 2].stop)
            ranges[at - 1 : at + 1] = [ranges[at]._replace(first_event=ranges[at - 1].first_event)]
        else:
            self._n_ranges += 1
        while self._n_ranges > MOST_RANGES:
            marked = (source for source, own in self.ranges.items() if own[-1].mark)
            oldest = next((s for s in marked if s != span.source), next(iter(self.ranges)))
            self._n_ranges -= len(self.ranges.pop(oldest))

    def take_back(self, first: int, last: int) -> None:
        """Forget each source's last ranges, as far as all their events are among these."""
        for source, ranges in list(self.ranges.items()):
            while ranges and first <= ranges[-1].first_event and ranges[-1].last_event <= last:
                ranges.pop()
                self._n_ranges -= 1
            if not ranges:
                del self.ranges[source]

    def untrace(self, n_events: int) -> None:
        """The events after so many have lost their numbers."""
        for ranges in self.ranges.values():
            ranges[:] = [
                r._replace(first_event=0) if r.last_event > n_events else r for r in ranges
            ]
