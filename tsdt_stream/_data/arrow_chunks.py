"""Joins the chunks of an Arrow column, whose dictionaries may differ.

Arrow's own join refuses a dictionary that holds a null or outgrows its indices, and it ranks an
ordered dictionary's new categories last.
"""

import heapq
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdt_stream._core.limits import MAX_CATEGORIES


def joined(column: pa.ChunkedArray) -> pa.Array:
    kind = column.type
    if column.num_chunks == 1:
        return column.chunk(0)
    if not (column.num_chunks and _has_dictionary(kind)):
        return column.combine_chunks()
    if pa.types.is_struct(kind):
        parts, is_null = list(map(joined, column.flatten())), column.is_null().combine_chunks()
        return pa.StructArray.from_arrays(parts, kind.names, mask=is_null)
    return _with_one_dictionary(column.chunks, is_ordered=kind.ordered)


def without_views(array: pa.Array) -> pa.Array:
    """Few of Arrow's functions take string views."""
    return array.cast(pa.large_string()) if array.type == pa.string_view() else array


def _has_dictionary(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return any(_has_dictionary(field.type) for field in kind)
    return bool(pa.types.is_dictionary(kind))


def _with_one_dictionary(chunks: Sequence[pa.DictionaryArray], *, is_ordered: bool) -> pa.Array:
    dictionaries, starts, start = [chunks[0].dictionary], [], 0
    for chunk in chunks:
        if _extends(chunk.dictionary, dictionaries[-1]):
            dictionaries.pop()
        else:
            start += len(dictionaries[-1])
        dictionaries.append(chunk.dictionary)
        starts.append(start)
    indices = pa.concat_arrays([chunk.indices for chunk in chunks])
    if len(dictionaries) == 1:
        return pa.DictionaryArray.from_arrays(indices, dictionaries[0], ordered=is_ordered)
    entries = pa.concat_arrays(list(map(without_views, dictionaries))).dictionary_encode()
    codes, values = entries.indices, entries.dictionary
    if is_ordered and len(values) <= MAX_CATEGORIES:  # The order of more would not be used.
        bounds = pairwise(np.cumsum([0, *map(len, dictionaries)]))
        runs = [codes[low:high].drop_null().unique().to_pylist() for low, high in bounds]
        order = pa.array(_common_order(runs, len(values)), pa.int32())
        codes, values = pc.index_in(codes, order), values.take(order)
    places = pc.add(indices.cast(pa.int64()), np.repeat(starts, list(map(len, chunks))))
    return pa.DictionaryArray.from_arrays(codes.take(places), values, ordered=is_ordered)


def _extends(new: pa.Array, old: pa.Array) -> bool:
    """Chunks often share one dictionary, which need not be compared with itself."""
    new_place, old_place = (
        (len(array), array.offset, [buffer.address for buffer in filter(None, array.buffers())])
        for array in (new, old)
    )
    return new_place == old_place or bool(new[: len(old)].equals(old))


def _common_order(runs: Sequence[Sequence[int]], n_codes: int) -> list[int]:
    """An order that agrees with every run. Where they are silent or disagree, low codes lead."""
    sorter = TopologicalSorter[int](dict.fromkeys(range(n_codes), ()))
    for low, high in {pair for run in runs for pair in pairwise(run)}:
        sorter.add(high, low)
    try:
        sorter.prepare()
    except CycleError:
        return list(range(n_codes))
    order, ready = list[int](), list[int]()
    while sorter.is_active():
        for code in sorter.get_ready():
            heapq.heappush(ready, code)
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
    return order
