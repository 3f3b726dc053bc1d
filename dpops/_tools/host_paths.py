"""Cases for the ways in which the host finds memory and hands it to kernels.

None needs fp64, and the self-check runs each with every USM type.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import dpops
from dpops._tools.cases import Array, Case

# Up to four inputs are arguments. More come in a table, and from 100 arrays they are read together.
_INPUT_COUNTS = (2, 5, 90, 200)


def _counting(*shape: int, dtype: str = "int32") -> Array:
    """No two elements are equal, so a pointer to the wrong place shows."""
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def _joined(detail: str, arrays: list[Array], view: Callable[[Any], Any] = lambda x: x) -> Case:
    return Case(
        "concat",
        tuple(arrays),
        lambda *xs: dpops.concat([*map(view, xs)]),
        lambda *xs: np.concatenate([*map(view, xs)]),
        detail=detail,
    )


def _many_inputs() -> Iterator[Case]:
    for count in _INPUT_COUNTS:
        arrays = [*_counting(count, 6, 5)]
        yield _joined(f"of {count}", arrays)
        yield _joined(f"of {count} strided views", arrays, lambda x: x[::-1, 1::2])
        yield _joined(f"of {count} transposed views", arrays, lambda x: x.T)
        narrow = [array.astype("int16") for array in arrays[1:]]
        yield _joined(f"of {count} casts", [arrays[0], *narrow])
        yield Case(
            "concat",
            (np.zeros((6, 5 * count), "int32"), *arrays),
            lambda out, *xs: dpops.concat(xs, 1, out=out),
            lambda _, *xs: np.hstack(xs),
            detail=f"of {count} into out",
        )
    # This case's table of addresses is too large to be kept for the next call.
    rows = _counting(9000, 2)
    yield Case("stack", (rows,), lambda x: dpops.numpy.stack([x[k] for k in range(9000)]), np.copy)


def _into_views() -> Iterator[Case]:
    def gathered_into(x: Any, ids: Any, out: Any) -> Any:
        dpops.gather_nd(x, (ids,), out=out[1::2, ::-1])
        return out

    def reference(x: Array, ids: Array, out: Array) -> Array:
        (out := out.copy())[1::2, ::-1] = x[ids]
        return out

    x, ids = _counting(3000, 3), _counting(3000)[::-1].copy()
    out = -_counting(6000, 3)
    yield Case("gather_nd", (x, ids, out), gathered_into, reference, detail="into a view")
    yield Case(
        "gather_nd",
        (x, ids),
        lambda x, ids: dpops.gather_nd(x, (ids,), out=x),
        lambda x, ids: x[ids],
        detail="into its own input",
    )
    yield Case(
        "scatter",
        (x, ids),
        lambda x, ids: dpops.scatter(x, (ids,), x, reduce="add", out=x),
        lambda x, ids: x + x[ids],
        detail="of x into itself",
    )
    z = (_counting(40, 30) * (1 + 2j)).astype("complex64")
    yield Case(
        "at",
        (z, _counting(30, 40, dtype="float32")),
        lambda z, values: dpops.at(z)[...].add(values.T, copy=False),
        lambda z, values: z + values.T,
        detail="of real values to complex ones",
    )


def _taken_from_host(count: int) -> Case:
    ids = np.random.default_rng(0).integers(0, 500, count)
    return Case(
        "gather_nd",
        (_counting(500),),
        lambda x: dpops.gather_nd(x, (ids,)),
        lambda x: x[ids],
        detail=f"by {count} indices from the host",
    )


def _refused(count: int) -> Case:
    def ours(x: Any, ids: Any) -> Any:
        try:
            dpops.scatter(x, (ids,), -1, out=x)
        except IndexError as error:
            if f"index {count} " in str(error):
                return x
            raise
        raise AssertionError("an index out of range was accepted")

    arrays = _counting(count), _counting(count) + 1
    return Case("scatter", arrays, ours, lambda x, _: x, detail="with its last index out of range")


def _counted(size: int, step: int) -> Case:
    return Case(
        "compress",
        (_counting(size) % step == 0, _counting(size)),
        dpops.compress,
        np.compress,
        detail=f"of one in {step}",
    )


def _chained(x: Any, ids: Any) -> Any:
    """Nothing waits, so each call must follow the one before, whose memory it soon reuses."""
    for _ in range(40):
        x = dpops.gather_nd(x, (ids,), mode="wrap")
    return x


def _divided(x: Any) -> Any:
    """The division is exact only if the driver's compiler was given its options."""
    return dpops.concat_quantized([x], 1, out_scale=0.37)


def host_paths() -> Iterator[Case]:
    yield from _many_inputs()
    yield from _into_views()
    # A small operand from the host is kept on the device, and a large one is copied for its call.
    yield from map(_taken_from_host, (30, 30_000))
    # A few indices are checked by the kernel that uses them, and more in a stage before it.
    yield from map(_refused, (30, 5000))
    # A small result has room for any count, and a large one is allocated when the count is known.
    yield from (_counted(size, step) for size in (300, 100_000) for step in (1, 3))
    x = _counting(5000)
    yield Case("gather_nd", (x, x + 1), _chained, lambda x, _: np.roll(x, -40), detail="40 times")
    floats = _counting(5000, dtype="float32")
    yield Case("concat_quantized", (floats,), _divided, lambda x: x / np.float32(0.37))
