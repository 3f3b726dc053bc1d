"""The API on CuPy arrays: only the unwrapping differs from dpops._api."""

from functools import partialmethod
from typing import Any

import cupy
import numpy as np

from bench.standin.stream import CupyStream, as_array, as_view
from dpops._ops import compress, concat, gather, nonzero, scatter
from dpops._ops.indexing import element_indexing, nd_indexing
from dpops._ops.view import View, Views


def _wrap(result: View, extra: View | None = None, out: Any = None) -> Any:
    main = as_array(result) if out is None else out
    return main if extra is None else (main, as_array(extra))


def _view(value: Any, dtype: Any = None) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_view, value))
    if value is None or isinstance(value, cupy.ndarray):
        return None if value is None else as_view(value)
    return as_view(cupy.asarray(value, dtype))


def _views(arrays: list[Any]) -> Views:
    dtypes, byte_strides = [a.dtype for a in arrays], [a.strides for a in arrays]
    if dtypes.count(dtypes[0]) < len(dtypes):
        return Views.of([*map(as_view, arrays)])
    in_elements = {own: tuple(s // dtypes[0].itemsize for s in own) for own in set(byte_strides)}
    addresses, shapes = [a.data.ptr for a in arrays], [a.shape for a in arrays]
    strides = [*map(in_elements.get, byte_strides)]
    return Views(addresses, shapes, strides, dtypes, lambda number: as_view(arrays[number]))


def _indexing(shape: Any, indices: Any, elements: bool, options: dict[str, Any]) -> Any:
    if elements:
        return element_indexing(shape, _view(indices), options.pop("axis", 0))
    return nd_indexing(
        shape, _view(indices), options.pop("batch_dims", 0), options.pop("axis", None)
    )


class Operations:
    def __init__(self, stream: CupyStream) -> None:
        self.stream = stream

    def nonzero(self, x: Any, **options: Any) -> Any:
        return _wrap(*nonzero.nonzero(self.stream, as_view(x), **options))

    def compress(self, condition: Any, x: Any, axis: Any = None, **options: Any) -> Any:
        return _wrap(*compress.compress(self.stream, _view(condition), as_view(x), axis, **options))

    def _gather(self, elements: bool, x: Any, indices: Any, out: Any = None, **options: Any) -> Any:
        indexing = _indexing(x.shape, indices, elements, options)
        return _wrap(
            gather.gather(self.stream, as_view(x), indexing, out=_view(out), **options), out=out
        )

    def _scatter(
        self, elements: bool, x: Any, indices: Any, updates: Any, out: Any = None, **options: Any
    ) -> Any:
        data, shape, dtype = (
            (x, x, None) if isinstance(x, tuple) else (as_view(x), x.shape, x.dtype)
        )
        indexing, new = _indexing(shape, indices, elements, options), _view(updates, dtype)
        return _wrap(
            *scatter.scatter(self.stream, data, indexing, new, out=_view(out), **options), out
        )

    gather_nd, gather_elements = partialmethod(_gather, False), partialmethod(_gather, True)
    scatter, scatter_elements = partialmethod(_scatter, False), partialmethod(_scatter, True)

    def concat(self, arrays: list[Any], axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
        dtype = np.dtype(dtype or arrays[0].dtype)
        return _wrap(concat.concat(self.stream, _views(arrays), axis, dtype, _view(out)), out=out)

    def concat_quantized(
        self, arrays: list[Any], *settings: Any, out: Any = None, **options: Any
    ) -> Any:
        result = concat.concat_quantized(
            self.stream, _views(arrays), *settings, out=_view(out), **options
        )
        return _wrap(result, out=out)
