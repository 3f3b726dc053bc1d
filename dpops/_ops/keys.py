"""Values as integer keys in the same order, and the lowest and highest of them."""

from typing import Any

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch, share_count
from dpops._core.layout import View, ceil_div
from dpops._core.manifest import CONSTANTS
from dpops._ops.fold_options import ordering
from dpops._primitives.copy import flattened

_GROUP_SIZE: int = CONSTANTS["group_size"]
# Once no more than this many keys are left, the host finishes the search.
_FEW_KEYS = 2048


def keys_of(rows: View) -> dict[str, Any]:
    """The kernels' `Keys`, for a view of two axes. A signed integer's key is its value."""
    ranking = ordering("min", rows.dtype)
    strides = dict(zip(("row_stride", "column_stride"), rows.strides, strict=True))
    return ranking | strides | {"values": rows, "nan_rank": ranking["infinity"] + 1}


def extreme_keys(builder: Builder, x: View) -> View:
    """A short result that holds the lowest and the highest key of `x`, which is not empty."""
    x = flattened(builder, x.unbroadcast())
    while True:
        if builder.on_gpu:  # Neighbouring items read neighbouring values.
            items = min(share_count(builder, x.nbytes) * _GROUP_SIZE, ceil_div(x.size, 8))
            spacing, step = (1, items) if items > 1 else (x.size, 1)
        else:
            spacing, step = ceil_div(x.size, share_count(builder, 4 * x.nbytes)), 1
            items = ceil_div(x.size, spacing)
        is_last = 2 * items <= _FEW_KEYS
        out = builder.empty((2 * items,), INT64, result=is_last)
        keys = keys_of(x.at(0, (x.size, 1), (x.strides[0], 0)))
        scalars = {"size": x.size, "spacing": spacing, "step": step}
        family = f"find_extent_{x.dtype.itemsize}"
        launch(builder, family, items, share=1, keys=keys, out=out, **scalars)
        if is_last:
            return out
        x = out
