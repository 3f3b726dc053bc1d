"""`at(x)[index]`: from a Python index to the entries and arrays that a plan takes."""

import operator
from math import prod
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from dpops._api.cache import PlainTuple
from dpops._api.calls import execute, public, runtime_in_use
from dpops._api.errors import prefix_function_name, warn_if_imaginary_is_lost
from dpops._api.operands import DLPACK_HOST, AnyArray, Array, DeviceArray, Mode, Operands, on_host
from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.layout import View
from dpops._indices.selection import ARRAY, ELLIPSIS, HITS, Entry, axes_after_mask, has_operand
from dpops._ops import at as at_op
from dpops._ops.nonzero import nonzero

_KINDS = "integers, slices, ..., None, and arrays of integers or bools"
_NEEDS_METHOD = "at(x)[index] needs a method: .get(), .set(values), .add(values) and so on"


def _bound(value: Any) -> int | None:
    try:
        return None if value is None else operator.index(value)
    except TypeError:
        raise TypeError(f"a slice must have integers or None, got {value!r}") from None


def _range_as_array(item: range) -> Any:
    """`np.asarray` would first make a Python integer of each element."""
    if not item:
        return np.empty(0, INT64)
    if (furthest := max(item[0], item[-1], key=abs)).bit_length() > 63:
        raise IndexError(f"index {furthest} of {item} does not fit 64 bits")
    try:
        return item[0] + np.arange(len(item), dtype=INT64) * (item.step if item[1:] else 0)
    except (MemoryError, OverflowError, ValueError):
        raise MemoryError(f"{item} is too long to make an array of: write it as a slice") from None


def _as_array(item: Any) -> Any:
    """One item of an index, as an integer or as an array on the device or the host."""
    runtime = runtime_in_use()
    if (array := runtime.device_array(item)) is not None:
        return array
    if type(item) is range:
        return _range_as_array(item)
    is_array = hasattr(item, "__dlpack_device__")
    if hasattr(item, "__index__") and not (is_array or isinstance(item, bool | np.bool_)):
        return operator.index(item)
    is_foreign = is_array and not isinstance(item, np.ndarray)
    if is_foreign and not (
        hasattr(item, "__array__") and item.__dlpack_device__()[0] == DLPACK_HOST
    ):
        Operands(runtime).data("index", item)  # This raises, and says how to convert it.
    try:
        array = np.asarray(item)
    except TypeError:  # A list may hold device arrays.
        array = np.asarray(on_host(runtime, item))
    if not array.size and not isinstance(item, np.ndarray):
        return array.astype(INT64)
    if array.dtype.kind not in "biu":
        got = f"an array of {array.dtype}" if array.ndim else repr(item)
        raise IndexError(f"an index can hold {_KINDS}; got {got}")
    return array


def _parsed(index: Any) -> tuple[list[Entry], list[Any]]:
    """An entry for each item of the index, and the arrays that the ARRAY entries stand for."""
    entries: list[Entry] = []
    arrays = []
    for item in index if isinstance(index, tuple) else (index,):
        if type(item) is slice:
            entries.append((_bound(item.start), _bound(item.stop), _bound(item.step)))
        elif item is None or item is ...:
            entries.append(None if item is None else ELLIPSIS)
        elif type(item) is int or type(item := _as_array(item)) is int:
            entries.append(item)
        else:
            entries.append(ARRAY)
            arrays.append(item)
    return entries, arrays


def _plan_hits(builder: Builder) -> tuple[View, None]:
    (mask,) = builder.operands
    with_axis = mask if mask.shape else mask.at(0, (1,), (0,))
    return nonzero(builder, with_axis, None, None, INT64, return_count=False)[0], None


def _shape_of(values: AnyArray) -> tuple[int, ...]:
    """A nested list's shape is taken from its first items. The upload checks the rest."""
    if isinstance(values, int | float | complex):
        return ()
    if isinstance(values, list | tuple):
        return (len(values), *(_shape_of(values[0]) if values else ()))
    if hasattr(values, "shape"):
        return tuple(values.shape)
    array = runtime_in_use().device_array(values)
    return np.shape(values) if array is None else tuple(array.shape)


def _values_vary_by_hit(values: AnyArray, x: DeviceArray, entries: list[Entry], mask: Any) -> bool:
    shape = _shape_of(values)
    if prod(shape) == 1:
        return False
    after = axes_after_mask(entries, len(_shape_of(x)), len(mask.shape))
    return after < len(shape) and shape[-1 - after] != 1


def as_assigned(function: str, values: AnyArray, x: DeviceArray) -> AnyArray:
    """Refuse a NumPy scalar that ``x[0] = values`` would, such as NaN for an integer."""
    is_scalar = isinstance(values, np.generic | np.ndarray) and not values.ndim
    if not (is_scalar and values.dtype.kind in "iuf"):
        return values
    array = runtime_in_use().device_array(x)
    if array is None or array.dtype.kind not in "iu":
        return values
    cell = np.empty((), array.dtype)
    try:
        cell[()] = float(values) if values.dtype.kind == "f" else values[()]
        may_wrap = cell.dtype.kind == "u" and values.dtype.kind != "f"
        if not may_wrap and int(cell) != int(values):  # NumPy 1 wraps where NumPy 2 raises.
            raise OverflowError
    except (ValueError, OverflowError) as error:
        raise type(error)(
            f"{function}: values holds {values}, which does not fit {cell.dtype}"
        ) from None
    return cell[()]


def _refuse_use(*operands: Any, **options: Any) -> NoReturn:
    raise TypeError(f"at: {_NEEDS_METHOD}")


class _NamesItsMethods:
    __slots__ = ()

    if not TYPE_CHECKING:  # A type checker would otherwise accept any name.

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

    def __repr__(self) -> str:
        return "<at(x)[index]: call .get() to read it, or .set(values), .add(values) and so on>"

    def get(
        self, *, mode: Mode = "raise", wrap_negative: bool = True, fill_value: complex = 0
    ) -> Array:
        """Return ``x[index]``, always as a new array. `dpops.at` describes the arguments."""

        def add_operands(operands: Operands) -> None:
            operands.data("x", self._x)
            for number, array in enumerate(arrays):
                operands.host_or_device(f"index array {number}", array)

        entries, arrays = self._entries_and_arrays(None)
        options = (entries, mode, wrap_negative, fill_value)
        return execute("at", at_op.get, (self._x, *arrays), add_operands, None, options)

    def set(
        self,
        values: AnyArray,
        *,
        mode: Mode = "raise",
        wrap_negative: bool = True,
        copy: bool = True,
    ) -> Array:
        """Return a copy of `x` after ``x[index] = values``.

        With ``copy=False``, update and return `x` itself. Of repeated indices, the last wins.
        `dpops.at` describes the arguments.
        """
        warn_if_imaginary_is_lost(values, self._x)
        values = as_assigned("at", values, self._x)
        return self._update("set", values, mode, wrap_negative, copy)

    def add(
        self,
        values: AnyArray,
        *,
        mode: Mode = "raise",
        wrap_negative: bool = True,
        copy: bool = True,
    ) -> Array:
        """Return a copy of `x` with `values` added to ``x[index]``.

        With ``copy=False``, update and return `x` itself. Repeated indices all count, as in
        `numpy.add.at`. `dpops.at` describes the arguments.
        """
        return self._update("add", values, mode, wrap_negative, copy)

    def subtract(
        self,
        values: AnyArray,
        *,
        mode: Mode = "raise",
        wrap_negative: bool = True,
        copy: bool = True,
    ) -> Array:
        """Return a copy of `x` with `values` subtracted from ``x[index]``.

        With ``copy=False``, update and return `x` itself. Repeated indices all count, as in
        `numpy.subtract.at`. `dpops.at` describes the arguments.
        """
        return self._update("sub", values, mode, wrap_negative, copy)

    def multiply(
        self,
        values: AnyArray,
        *,
        mode: Mode = "raise",
        wrap_negative: bool = True,
        copy: bool = True,
    ) -> Array:
        """Return a copy of `x` with ``x[index]`` multiplied by `values`.

        With ``copy=False``, update and return `x` itself. Repeated indices all count, as in
        `numpy.multiply.at`. `dpops.at` describes the arguments.
        """
        return self._update("mul", values, mode, wrap_negative, copy)

    def min(
        self,
        values: AnyArray,
        *,
        mode: Mode = "raise",
        wrap_negative: bool = True,
        copy: bool = True,
    ) -> Array:
        """Return a copy of `x` with the smaller of ``x[index]`` and `values` in that place.

        With ``copy=False``, update and return `x` itself. Repeated indices all count, as in
        `numpy.minimum.at`. `dpops.at` describes the arguments.
        """
        return self._update("min", values, mode, wrap_negative, copy)

    def max(
        self,
        values: AnyArray,
        *,
        mode: Mode = "raise",
        wrap_negative: bool = True,
        copy: bool = True,
    ) -> Array:
        """Return a copy of `x` with the larger of ``x[index]`` and `values` in that place.

        With ``copy=False``, update and return `x` itself. Repeated indices all count, as in
        `numpy.maximum.at`. `dpops.at` describes the arguments.
        """
        return self._update("max", values, mode, wrap_negative, copy)

    def _update(
        self, reduce: str, values: AnyArray, mode: Mode, wrap_negative: bool, copy: bool
    ) -> Array:
        def add_operands(operands: Operands) -> None:
            if copy:
                operands.data("x", x)
            for number, array in enumerate(arrays):
                operands.host_or_device(f"index array {number}", array)
            operands.values(values, x, assigns=reduce == "set", reduce=reduce)

        x, (entries, arrays) = self._x, self._entries_and_arrays(values)
        inputs, out = ((x, *arrays, values), None) if copy else ((*arrays, values), x)
        options = (entries, reduce, mode, wrap_negative)
        return execute("at", at_op.update, inputs, add_operands, out, options, "x")

    def _entries_and_arrays(self, values: AnyArray) -> tuple[PlainTuple, list[Any]]:
        """Parse the index, and replace its masks by the coordinates of their hits.

        A mask stays a mask if it is the only array, and every hit gets the same values.
        """
        try:
            entries, arrays = _parsed(self._index)
            is_lone_mask = len(arrays) == 1 and arrays[0].dtype.kind == "b"
            if is_lone_mask and (
                values is None or not _values_vary_by_hit(values, self._x, entries, arrays[0])
            ):
                return PlainTuple(entries), arrays
        except (TypeError, ValueError, IndexError, MemoryError) as error:
            prefix_function_name(error, "at")
            raise
        for number, array in enumerate(arrays):
            if array.dtype.kind == "b":
                places = [at for at, entry in enumerate(entries) if has_operand(entry)]
                entries[places[number]], arrays[number] = (HITS, *array.shape), _hits(array)
        return PlainTuple(entries), arrays


def _hits(mask: Any) -> Any:
    if isinstance(mask, np.ndarray):
        # The copy refuses a vast broadcast at once, whereas searching one would never end.
        return np.argwhere(np.ascontiguousarray(mask)).T
    return execute(
        "at", _plan_hits, (mask,), lambda operands: operands.data("a mask", mask), None, ()
    )


class _At(_NamesItsMethods):
    __slots__ = ("_x",)

    def __init__(self, x: DeviceArray) -> None:
        self._x = x

    def __getitem__(self, index: Any) -> _Indexed:
        return _Indexed(self._x, index)

    def __repr__(self) -> str:
        return "<at(x): index it and call a method, as in at(x)[index].get()>"

    __iter__, __setitem__ = None, _refuse_use


@public
def at(x: DeviceArray) -> _At:
    """Read or update what any NumPy index selects: ``at(x)[index].get()``, ``.set(values)``.

    The other updates are ``add``, ``subtract``, ``multiply``, ``min`` and ``max``. Each returns an
    updated copy, unless ``copy=False``. Repeated indices all count, as in `numpy.add.at`, and with
    ``set`` the last wins.

    Parameters
    ----------
    x : dpnp.ndarray
    index
        Integers, slices, None, ``...``, integer arrays, lists, ranges and masks, in any order, on
        the host or the device.
    values : array_like
        They broadcast as in NumPy. ``set`` casts them as NumPy's assignment does. The others take
        what casts under "same_kind", compute in NumPy's promoted type, and cast the result once.
    mode : {"raise", "clip", "wrap", "drop", "fill"}
        As in `scatter`, for the arrays of integers.
    wrap_negative : bool
        Add the axis's length once to a negative index in an array, before `mode` applies. Plain
        integers and slices always count from the end.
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
