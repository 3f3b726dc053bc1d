"""Whole calls, index checks included, beside torch and CuPy on the same card.

Usage: python -m bench.standin.speed [REGEX]
"""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import cupy
import cupyx
import torch

from bench.report import table
from bench.standin.operations import Operations
from bench.standin.stream import DEVICE, CupyStream
from bench.timing import measure

OPS = Operations(CupyStream())
Call = Callable[[], Any]


class Contest(NamedTuple):
    ours: Call
    peers: dict[str, list[Call]]  # the first is also the reference
    read_bytes: int


def _tensor(array: Any) -> torch.Tensor:
    return torch.from_dlpack(array)


def _data(*shape: int) -> Any:
    """Small whole numbers, so that a sum is the same in any order."""
    return cupy.random.randint(-3, 4, shape, "int8").astype("float32")


def _deterministic(call: Call) -> Call:
    def run() -> Any:
        torch.use_deterministic_algorithms(True)
        torch.utils.deterministic.fill_uninitialized_memory = False
        try:
            return call()
        finally:
            torch.use_deterministic_algorithms(False)

    return run


def _nonzero(shape: Any, dtype: str, density: float) -> Contest:
    x = (cupy.random.random(shape, "float32") < density).astype(dtype)
    t = _tensor(x)
    peers = {"torch": [lambda: torch.nonzero(t).T], "CuPy": [lambda: cupy.nonzero(x)]}
    return Contest(lambda: OPS.nonzero(x), peers, x.nbytes)


def _gather(shape: Any, count: int, k: int) -> Contest:
    x, indices = _data(*shape), cupy.random.randint(0, shape[0], (count, k))
    columns = tuple(indices[:, n].copy() for n in range(k))
    t, t_columns = _tensor(x), tuple(map(_tensor, columns))
    peers = {"torch": [lambda: t[t_columns]], "CuPy": [lambda: x[columns]]}
    if k == 1:
        peers["torch"].append(lambda: t.index_select(0, t_columns[0]))
        peers["CuPy"].append(lambda: x.take(columns[0], axis=0))
    return Contest(lambda: OPS.gather_nd(x, indices), peers, x.nbytes + indices.nbytes)


def _scatter(reduce: str, count: int, shape: Any, deterministic: bool) -> Contest:
    x, updates = _data(*shape), _data(count, *shape[1:])
    ids = cupy.random.randint(0, shape[0], count)
    t, t_ids, t_updates = map(_tensor, (x, ids, updates))

    def cupy_add() -> Any:
        result = x.copy()
        cupyx.scatter_add(result, ids, updates)
        return result

    ways = [lambda: t.index_put((t_ids,), t_updates, accumulate=reduce == "add")]
    if reduce == "add":
        ways.append(lambda: t.index_add(0, t_ids, t_updates))
    peers = {"torch": [*map(_deterministic, ways)]}
    if not deterministic:
        peers = {"torch": [ways[1], lambda: t.scatter_add(0, t_ids, t_updates)], "CuPy": [cupy_add]}
    ours = partial(OPS.scatter, x, (ids,), updates, reduce=reduce, deterministic=deterministic)
    return Contest(ours, peers, ids.nbytes + updates.nbytes + (x.nbytes if reduce == "add" else 0))


def _concat(shapes: list[Any], axis: int) -> Contest:
    arrays = [_data(*shape) for shape in shapes]
    tensors = [*map(_tensor, arrays)]
    peers = {
        "torch": [lambda: torch.cat(tensors, axis)],
        "CuPy": [lambda: cupy.concatenate(arrays, axis)],
    }
    return Contest(lambda: OPS.concat(arrays, axis), peers, sum(array.nbytes for array in arrays))


CASES: dict[str, Callable[[], Contest]] = {
    "nonzero, 2^28 bool, 1%": partial(_nonzero, 2**28, "bool", 0.01),
    "nonzero, 2^28 bool, 50%": partial(_nonzero, 2**28, "bool", 0.5),
    "nonzero, 2^26 float32 in 4-D, 10%": partial(_nonzero, (64, 64, 128, 128), "float32", 0.1),
    "gather 2^22 rows of 64": partial(_gather, (2**22, 64), 2**22, 1),
    "gather 2^26 elements, k = 2": partial(_gather, (8192, 8192), 2**26, 2),
    "set 2^22 rows of 64, last wins": partial(_scatter, "set", 2**22, (2**22, 64), True),
    "add 2^26 into 1024, any order": partial(_scatter, "add", 2**26, (1024,), False),
    "add 2^26 into 2^24, any order": partial(_scatter, "add", 2**26, (2**24,), False),
    "add 2^26 into 1024, deterministic": partial(_scatter, "add", 2**26, (1024,), True),
    "add 2^26 into 2^24, deterministic": partial(_scatter, "add", 2**26, (2**24,), True),
    "add 2^22 rows of 64 into 2^18, deterministic": partial(
        _scatter, "add", 2**22, (2**18, 64), True
    ),
    "concat 2 inputs of 512 MB": partial(_concat, [(2**27,)] * 2, 0),
    "concat 2^24 rows of 3+5+7+2": partial(_concat, [(2**24, n) for n in (3, 5, 7, 2)], 1),
    "concat 2^22 rows of 3+5+7+2": partial(_concat, [(2**22, n) for n in (3, 5, 7, 2)], 1),
    "concat 1000 inputs of 1 MB": partial(_concat, [(2**18,)] * 1000, 0),
}


def seconds(call: Call, calls: int = 1) -> float:
    """Per call, from an idle card until it is idle again."""

    def finished() -> None:
        for _ in range(calls):
            call()
        cupy.cuda.runtime.deviceSynchronize()

    return measure(finished, 0.1).seconds / calls


def _as_cupy(result: Any) -> Any:
    return cupy.stack(result) if isinstance(result, tuple) else cupy.from_dlpack(result)


def _rows(pattern: str, copy_rate: float) -> Iterator[list[str]]:
    for name in filter(re.compile(pattern).search, CASES):
        contest = CASES[name]()
        result = contest.ours()
        for peer, ways in contest.peers.items():
            if not all(cupy.array_equal(result, _as_cupy(way())) for way in ways):
                sys.exit(f"{name}: dpops and {peer} disagree")
        floor = (contest.read_bytes + result.nbytes) / copy_rate
        ours, queued = seconds(contest.ours), seconds(contest.ours, calls=10)
        peers = {peer: min(map(seconds, ways)) for peer, ways in contest.peers.items()}
        times = [f"{t * 1e3:.3g}" if t else "" for t in (ours, peers["torch"], peers.get("CuPy"))]
        yield [
            name,
            *times,
            f"{min(peers.values()) / ours:.2f}",
            f"{floor / ours:.0%}",
            f"{floor / queued:.0%}",
        ]


def main(pattern: str = "") -> None:
    source, to = _data(2**28), _data(2**28)
    copy_rate = (
        2
        * source.nbytes
        / seconds(lambda: to.data.copy_from_device_async(source.data, source.nbytes))
    )
    print(f"{DEVICE.name}; torch {torch.__version__}, CuPy {cupy.__version__};", end=" ")
    print(f"a copy moves {copy_rate / 1e9:.0f} GB/s.\n")
    header = [
        "Case, ms",
        "dpops",
        "torch",
        "CuPy",
        "× best peer",
        "Of copy",
        "Of copy, ten in a row",
    ]
    print(table(header, list(_rows(pattern, copy_rate))))


if __name__ == "__main__":
    main(*sys.argv[1:])
