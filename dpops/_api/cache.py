"""The plans of recent calls. A key is plain data, as a plan is, so no array or queue is kept."""

import threading
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dpops._core.plan import Addresses, Constant, Plan


class PlainTuple(tuple[Any, ...]):
    """A tuple that goes into a key as it is. It must hold only ints, strs, None or such tuples."""


# Options of these types go into a key as they are, because equal values give equal plans.
PLAIN_TYPES = frozenset({type(None), bool, int, str, PlainTuple})
# Roughly what Python needs for an entry, for each operand, and for each launch once it is prepared.
_ENTRY_BYTES, _OPERAND_BYTES, _LAUNCH_BYTES = 1024, 384, 2048


def fingerprint(value: Any) -> object:
    """Return a key that is equal only for values that mean the same: 1.0 is not 1, nor -0.0 0.0."""
    kind = type(value)
    if kind in (list, tuple):
        return kind, *map(fingerprint, value)
    if kind in (float, complex) or isinstance(value, (np.ndarray, np.generic)):
        array = np.asarray(value)
        if array.dtype.hasobject:
            return object()
        return kind, array.dtype, array.shape, array.tobytes()
    if kind in PLAIN_TYPES or kind is type or isinstance(value, np.dtype):
        return kind, value
    return object()  # The value might change, so its key equals no other.


def weight_of(operands: int, plan: Plan | None = None) -> int:
    """Estimate the bytes of host memory that a cache entry takes."""
    nbytes = _ENTRY_BYTES + _OPERAND_BYTES * operands
    for need in plan.memory if plan else ():
        if type(need) is Constant:
            nbytes += len(need.data)
        elif type(need) is Addresses:
            nbytes += len(need.tail)
    return nbytes + (_LAUNCH_BYTES * len(plan.launches) if plan else 0)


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
        # Python raises KeyboardInterrupt at function calls. So that Ctrl-C cannot leave `nbytes`
        # wrong, there is no call between a change to the entries and the update of `nbytes`.
        with self._lock:
            while self.nbytes + nbytes > self.limit_bytes:
                visited = self._circle[0]
                if visited.hits:
                    visited.hits //= 2
                    self._circle.rotate(-1)
                else:
                    del self._circle[0], self._entries[visited.key]
                    self.nbytes -= visited.nbytes
            if key not in self._entries:  # Another thread may have planned the same call.
                self._entries[key] = entry
                self.nbytes += nbytes
                self._circle.append(entry)
