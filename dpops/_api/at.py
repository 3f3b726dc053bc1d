"""`at(x)[index]`: from a Python index to the entries and arrays that a plan takes."""

import operator
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from dpops._api.cache import PlainTuple
from dpops._api.calls import execute, public, runtime_in_use
from dpops._api.errors import name_function, warn_of_lost_parts
from dpops._api.operands import DLPACK_HOST, AnyArray, Array, DeviceArray, Operands, on_host
from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.layout import View
from dpops._indices.selection import ARRAY, ELLIPSIS, HITS, Entry, has_operand
from dpops._ops import at as at_op
from dpops._ops.nonzero import nonzero

_KINDS = "integers, slices, ..., None, and arrays of integers or bools"


def _bound(value: Any) -> int | None:
    try:
        return None if value is None else operator.index(value)
    except TypeError:
        raise TypeError(f"a slice must have integers or None, got {value!r}") from None


def _as_array(item: Any) -> Any:
    """An array on the device or the host, or an integer."""
    runtime = runtime_in_use()
    if (array := runtime.device_array(item)) is not None:
        return array
    is_array = hasattr(item, "__dlpack_device__")
    if hasattr(item, "__index__") and not (is_array or isinstance(item, bool | np.bool_)):
        return operator.index(item)
    is_foreign = is_array and not isinstance(item, np.ndarray)
    if is_foreign and not (
        hasattr(item, "__array__") and item.__dlpack_device__()[0] == DLPACK_HOST
    ):
        Operands(runtime).data("index", item)  # which says how to convert it
    try:
        array = np.asarray(item)
    except TypeError:  # a list may hold device arrays
        array = np.asarray(on_host(runtime, item))
    if not array.size and not isinstance(item, np.ndarray):
        return array.astype(INT64)
    if array.dtype.kind not in "biu":
        got = f"an array of {array.dtype}" if array.ndim else repr(item)
        raise IndexError(f"an index can hold {_KINDS}; got {got}")
    return array


def _parsed(index: Any) -> tuple[list[Entry], list[Any]]:
    entries: list[Entry] = []
    arrays = []
    for item in index if isinstance(index, tuple) else (index,):
        if type(item) is slice:
            entries.append((_bound(item.start), _bound(item.stop), _bound(item.step)))
        elif item is None or item is ...:
            entries.append(item and ELLIPSIS)
        elif type(item) is int or type(item := _as_array(item)) is int:
            entries.append(item)
        else:
            entries.append(ARRAY)
            arrays.append(item)
    return entries, arrays


def _plan_hits(plan: Builder) -> tuple[View, None]:
    (mask,) = plan.operands
    return nonzero(plan, mask if mask.shape else mask.at(0, (1,), (0,)), None, None, INT64, False)[
        0
    ], None


def _is_single(values: AnyArray) -> bool:
    shape = getattr(values, "shape", None)
    return (
        isinstance(values, int | float | complex)
        if shape is None
        else not any(n != 1 for n in shape)
    )


def _are_typed_integers(values: AnyArray) -> bool:
    return isinstance(values, np.ndarray | np.generic) and values.dtype.kind in "iu"


def _refuse_use(*operands: Any, **options: Any) -> NoReturn:
    raise TypeError("at: at(x)[index] needs a method: .get(), .set(values), .add(values) and so on")


class _NamesItsMethods:
    __slots__ = ()

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> NoReturn:
            raise AttributeError(
                f"at: there is no .{name} here: write at(x)[index], and then "
                f".get, .set, .add, .subtract, .multiply, .min or .max"
            )


class _Indexed(_NamesItsMethods):
    """What `at(x)[index]` selects."""

    __slots__ = ("_index", "_x")
    __array__ = __add__ = __radd__ = __sub__ = __mul__ = __rmul__ = __getitem__ = _refuse_use

    def __init__(self, x: DeviceArray, index: Any) -> None:
        self._x, self._index = x, index

    def get(self, *, mode: str = "raise", fill_value: complex = 0) -> Array:
        """``x[index]``, always as a new array."""

        def admit(operands: Operands) -> None:
            operands.data("x", self._x)
            for number, array in enumerate(arrays):
                operands.anywhere(f"index array {number}", array)

        entries, arrays = self._resolved(None)
        return execute(
            "at", at_op.get, (self._x, *arrays), admit, None, (entries, mode, fill_value)
        )

    def set(self, values: AnyArray, *, mode: str = "raise", copy: bool = True) -> Array:
        """``x[index] = values``. Of repeated indices, the last wins."""
        warn_of_lost_parts(values, self._x)
        return self._update("set", values, mode, copy)

    def add(self, values: AnyArray, *, mode: str = "raise", copy: bool = True) -> Array:
        """``numpy.add.at(x, index, values)``."""
        return self._update("add", values, mode, copy)

    def subtract(self, values: AnyArray, *, mode: str = "raise", copy: bool = True) -> Array:
        """``numpy.subtract.at(x, index, values)``."""
        return self._update("sub", values, mode, copy)

    def multiply(self, values: AnyArray, *, mode: str = "raise", copy: bool = True) -> Array:
        """``numpy.multiply.at(x, index, values)``."""
        return self._update("mul", values, mode, copy)

    def min(self, values: AnyArray, *, mode: str = "raise", copy: bool = True) -> Array:
        """``numpy.minimum.at(x, index, values)``."""
        return self._update("min", values, mode, copy)

    def max(self, values: AnyArray, *, mode: str = "raise", copy: bool = True) -> Array:
        """``numpy.maximum.at(x, index, values)``."""
        return self._update("max", values, mode, copy)

    def _update(self, reduce: str, values: AnyArray, mode: str, copy: bool) -> Array:
        def admit(operands: Operands) -> None:
            if copy:
                operands.data("x", x)
            for number, array in enumerate(arrays):
                operands.anywhere(f"index array {number}", array)
            if reduce in ("min", "max") and _are_typed_integers(values):
                operands.anywhere("values", values)  # to be compared before they are cast
            else:
                operands.values(values, x, assigns=reduce == "set")

        x, (entries, arrays) = self._x, self._resolved(values)
        own, out = ((x, *arrays, values), None) if copy else ((*arrays, values), x)
        return execute("at", at_op.update, own, admit, out, (entries, reduce, mode), "x")

    def _resolved(self, values: AnyArray) -> tuple[PlainTuple, list[Any]]:
        """A mask becomes its hits, unless it is the only array and meets no more than one value."""
        try:
            entries, arrays = _parsed(self._index)
        except (TypeError, ValueError, IndexError) as error:
            name_function(error, "at")
            raise
        for number, array in enumerate(arrays):
            if array.dtype.kind == "b" and not (
                len(arrays) == 1 and (values is None or _is_single(values))
            ):
                places = [at for at, entry in enumerate(entries) if has_operand(entry)]
                entries[places[number]], arrays[number] = (HITS, *array.shape), _hits(array)
        return PlainTuple(entries), arrays


def _hits(mask: Any) -> Any:
    if isinstance(mask, np.ndarray):
        return np.argwhere(np.atleast_1d(mask)).T
    return execute(
        "at", _plan_hits, (mask,), lambda operands: operands.data("a mask", mask), None, ()
    )


class _At(_NamesItsMethods):
    __slots__ = ("_x",)

    def __init__(self, x: DeviceArray) -> None:
        self._x = x

    def __getitem__(self, index: Any) -> _Indexed:
        return _Indexed(self._x, index)

    __iter__, __setitem__ = None, _refuse_use


@public
def at(x: DeviceArray) -> _At:
    """Read or update what any NumPy index selects: ``at(x)[index].get()``, ``.set(values)``.

    The other updates are ``add``, ``subtract``, ``multiply``, ``min`` and ``max``. Repeated indices
    all count, as in `numpy.add.at`, and with ``set`` the last wins.

    Parameters
    ----------
    x : dpnp.ndarray
    index
        Integers, slices, None, ``...``, integer arrays, lists, ranges and masks, in any order, on
        the host or the device.
    values : array_like
        They broadcast as in NumPy. ``set`` casts them as NumPy's assignment does, and the others
        under "same_kind".
    mode : {"raise", "clip", "wrap", "drop", "fill"}
        As in `scatter`, for the arrays of integers.
    fill_value : scalar
        For ``get``, the result where an index is dropped.
    copy : bool
        For updates. If false, `x` itself is updated and returned.

    Examples
    --------
    >>> x = dpnp.asarray([[1, 2, 3], [4, 5, 6]])
    >>> print(dpops.at(x)[:, [2, 0]].get())
    [[3 1]
     [6 4]]
    >>> print(dpops.at(x)[0, [1, 1]].add(10)[0], dpops.at(x)[x > 4].set(0, copy=False)[1])
    [ 1 22  3] [4 0 0]
    """
    return _At(x)
