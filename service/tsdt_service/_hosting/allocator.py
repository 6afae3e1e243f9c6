"""Gives freed memory back to the system."""

import ctypes

import pyarrow as pa

# glibc keeps what a search or an unloaded model has freed, in a heap for each thread. Other C
# libraries return it by themselves, and lack this function.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def release_freed_memory() -> None:
    pa.default_memory_pool().release_unused()
    if _trim:
        _trim(0)
