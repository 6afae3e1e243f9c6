"""What a sample of a file's cells shows to be wrong, before any of them is learnt."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from reprlib import repr as show

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdt_stream._diagnostics.rows import DISTINCT_SHARE

_ENOUGH = 20  # values, to tell a pattern from chance
_TOTAL = re.compile(r"(?i)(grand |sub)?total[es]?:?|sum(me)?:?|gesamt:?")
_ID_NAME = re.compile(r"(^|[\W_])(id|Id|ID)$|[a-z](Id|ID)$")


def on_label(name: str, texts: pa.ChunkedArray, kind: str) -> Iterator[str]:
    texts = texts.drop_null()
    n_classes = pc.count_distinct(texts).as_py()
    has_fractions = pc.any(pc.match_substring_regex(texts, r"[.,]\d*[1-9]")).as_py()
    if kind == "number" and n_classes > (_ENOUGH // 2 if has_fractions else _ENOUGH):
        yield (
            f"the label {show(name)} looks continuous, with {n_classes:,} values or more; "
            "to predict a number, pass --task regression"
        )
    elif _is_unique(texts):
        yield f"the label {show(name)} looks like an id: nearly every row has its own value"
    yield from _on_spelling(name, texts, kind)


def on_feature(
    name: str,
    texts: pa.ChunkedArray,
    kind: str,
    spoiler_in: Callable[[Mapping[str, int]], str | None],
) -> Iterator[str]:
    """`spoiler_in` names the text that keeps numbers from being read; or "" if no one text does."""
    texts = texts.drop_null()
    tally = pc.value_counts(texts if kind == "text" else texts[:0]).to_pylist()
    counts = {entry["values"]: entry["counts"] for entry in tally}
    if total := next((t for t, n in counts.items() if n == 1 and _TOTAL.fullmatch(t)), None):
        yield f"column {show(name)} has {show(total)}; if that row is a sum of others, remove it"
    elif odd := spoiler_in(counts):
        yield f"column {show(name)} holds numbers, but {show(odd)} makes them categories"
    elif odd is not None:
        yield f"column {show(name)} holds numbers as text, so they are learnt as categories"
    elif _is_unique(texts) and (kind == "text" or _ID_NAME.search(name) or _counts_rows(texts)):
        yield f"column {show(name)} looks like an id; to leave it out, pass it as --ignore"
    else:
        yield from _on_spelling(name, texts, kind)


def _is_unique(texts: pa.ChunkedArray) -> bool:
    return len(texts) >= _ENOUGH and bool(
        pc.count_distinct(texts).as_py() > DISTINCT_SHARE * len(texts)
    )


def _counts_rows(texts: pa.ChunkedArray) -> bool:
    if not pc.all(pc.match_substring_regex(texts, r"^\d{1,15}$")).as_py():
        return False
    numbers = pc.cast(texts, pa.int64()).to_numpy()
    return bool(np.ptp(numbers) < 1.1 * len(numbers))


def _on_spelling(name: str, texts: pa.ChunkedArray, kind: str) -> Iterator[str]:
    spellings: dict[str, str] = {}
    for value in pc.unique(texts).to_pylist() if kind == "text" else ():
        if (first := spellings.setdefault(_normalised(value), value)) != value:
            yield f"column {show(name)} has both {show(first)} and {show(value)}, kept apart"
            return


def _normalised(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")
