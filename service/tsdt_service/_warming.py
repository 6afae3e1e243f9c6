"""Makes a process ready to serve. As a program, it fills the cache with every kernel."""

import gc

import pyarrow as pa

from tsdt_service._api.parameters import DEFAULT_PARAMETERS
from tsdt_service._bodies.parsing import Body
from tsdt_service._disk.key_filter import KeyFilter
from tsdt_service._model.entries import Entry
from tsdt_service._model.learning import apply
from tsdt_service._model.model import HostedModel
from tsdt_stream._data.batch import Batch
from tsdt_stream._data.digests import digest_rows
from tsdt_stream._engine import compile_kernels


def warm_up(*, may_defer: bool = True) -> None:
    compile_kernels(may_defer=may_defer)
    entry = Entry("events", 0.0, Body(b'[{"x": {"a": 1}, "y": 1, "id": 1}, {"x": {}, "y": 1}]'))
    apply(HostedModel.new("warming", DEFAULT_PARAMETERS), entry)
    digest_rows(Batch({"a": [1]}, [1], [1]))
    KeyFilter(entry.keys).may_have(entry.keys)
    pa.array([0]).to_numpy()  # Arrow imports pandas when it is first used.
    gc.collect()
    gc.freeze()  # Otherwise each full collection would walk all of the compiler's objects.


if __name__ == "__main__":
    warm_up(may_defer=False)
