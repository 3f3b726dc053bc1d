"""The plans of recent calls. A key is plain data, as a plan is, so no array or queue is kept."""

import threading
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dpops._core.plan import Addresses, Constant, Plan


class PlainTuple(tuple[Any, ...]):
    """Its maker vouches that it holds only exact integers, strings, None and tuples of those."""


# Options of these types are their own keys: no two that compare equal plan differently.
PLAIN_TYPES = frozenset({type(None), bool, int, str, PlainTuple})
# Roughly what Python needs for an entry, and for each operand or step in it.
_ENTRY_BYTES, _MEMBER_BYTES = 1024, 384


def fingerprint(value: Any) -> object:
    """Equal only for values that mean the same, so 1.0 is not 1, and -0.0 is not 0.0."""
    kind = type(value)
    if kind in (list, tuple):
        return kind, *map(fingerprint, value)
    if kind in (float, complex) or isinstance(value, (np.ndarray, np.generic)):
        array = np.asarray(value)
        return (
            object() if array.dtype.hasobject else (kind, array.dtype, array.shape, array.tobytes())
        )
    if kind in PLAIN_TYPES or kind is type or isinstance(value, np.dtype):
        return kind, value
    return object()  # it might change, so nothing ever equals it


def weight_of(operands: int, plan: Plan | None = None) -> int:
    nbytes = _ENTRY_BYTES + _MEMBER_BYTES * operands
    for need in plan.memory if plan else ():
        nbytes += (
            len(need.data)
            if type(need) is Constant
            else len(need.tail)
            if type(need) is Addresses
            else 0
        )
    return nbytes + (_MEMBER_BYTES * len(plan.launches) if plan else 0)


@dataclass(slots=True)
class Entry:
    key: Hashable
    value: Any
    nbytes: int
    hits: int = 0


class PlanCache:
    """The least used entries go first, by the CLOCK algorithm with a count of hits.

    To make room, the entries are visited in a circle. One with no hits is dropped, and any other
    has its count halved. Whoever gets an entry adds 1 to its `hits`, so that a hit takes no lock,
    calls no Python function and hashes its key once.
    """

    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes, self.nbytes = limit_bytes, 0
        self._entries: dict[Hashable, Entry] = {}
        self._circle: deque[Entry] = deque()
        self._lock = threading.RLock()
        self.get = self._entries.get

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, key: Hashable, value: Any, nbytes: int) -> None:
        if nbytes > self.limit_bytes // 2:
            return
        entry = Entry(key, value, nbytes)
        # Ctrl-C strikes at function calls, so none comes between a change and its count.
        with self._lock:
            while self.nbytes + nbytes > self.limit_bytes:
                visited = self._circle[0]
                if visited.hits:
                    visited.hits //= 2
                    self._circle.rotate(-1)
                else:
                    del self._circle[0], self._entries[visited.key]
                    self.nbytes -= visited.nbytes
            if key not in self._entries:  # another thread may have planned the same call
                self._entries[key] = entry
                self.nbytes += nbytes
                self._circle.append(entry)
