"""Folding messages by segment. A message is a row of `x`, picked by an index and weighted."""

from typing import Any, NamedTuple

import numpy as np

from dpops._core.builder import Builder
from dpops._core.dtypes import BYTE, NAMES
from dpops._core.launch import can_run, kernel_of, launch, share_count
from dpops._core.layout import CACHE_LINE_BYTES, View, ceil_div, round_up
from dpops._core.manifest import CONSTANTS
from dpops._indices.segments import Segmented
from dpops._ops.segments.rows import row_bytes

_CPU_LANES = (16, 8, 4, 1)
_HEADER_BYTES: int = CONSTANTS["carry_header_bytes"]


class Messages(NamedTuple):
    x: View  # It has two axes, and contiguous rows.
    picks: Any  # The kernels' `Picks`, which give each position a row of `x`.
    weights: View | None = None  # Shape (positions, heads). A head's columns share a weight.

    @property
    def head_width(self) -> int:
        return self.x.shape[1] // (self.weights.shape[1] if self.weights else 1)

    def record(self, builder: Builder, out: View, cell_bytes: int, lanes: int) -> dict[str, Any]:
        """The kernels' `Messages`, with widths in words of this many lanes."""
        x = self.x
        weights = self.weights or builder.constant(np.ones((), x.dtype)).at(0, (1, 1), (0, 0))
        return {
            "out": out,
            "cell_bytes": cell_bytes,
            "updates": x,
            "update_bytes": row_bytes(x),
            "byte_mask": -1,
            "width": x.shape[1] // lanes,
            "sign": 1,
            "picks": self.picks,
            "weights": weights,
            "weight_bytes": row_bytes(weights),
            "head_bytes": weights.strides[1] * x.dtype.itemsize,
            "heads": weights.shape[1],
            "head_width": self.head_width // lanes,
        }


def merge_path_lanes(builder: Builder, name: str, messages: Messages) -> int:
    """The longest vector that fits a head in a CPU's kernel for this fold, or 0 if none runs."""
    family = f"merge_path_{name}_{NAMES[messages.x.dtype]}"
    fitting = (
        n for n in _CPU_LANES if n <= messages.head_width and can_run(builder, f"{family}_{n}")
    )
    return next(fitting, 0)


def fold_merge_path(
    builder: Builder,
    name: str,
    messages: Messages,
    segments: Segmented,
    out: View,
    options: Any,
    filler: View | None = None,
) -> None:
    """Fold on a CPU, and then join the items' carries. An empty segment gets the row `filler`."""
    x, lanes = messages.x, merge_path_lanes(builder, name, messages)
    steps = segments.positions + segments.size
    step_bytes = max(x.shape[1] * x.dtype.itemsize, 16)
    share = ceil_div(steps, share_count(builder, steps * step_bytes))
    items = ceil_div(steps, share)
    vectors = x.shape[1] // messages.head_width * ceil_div(messages.head_width, lanes)
    family = f"merge_path_{name}_{NAMES[x.dtype]}_{lanes}"
    state_bytes = kernel_of(builder, family).state.itemsize
    carry_bytes = round_up(_HEADER_BYTES + vectors * state_bytes, CACHE_LINE_BYTES)
    shares = {
        "offsets": segments.offsets,
        "carries": builder.empty((2 * items, carry_bytes), BYTE),
        "carry_bytes": carry_bytes,
        "filler": filler,
        "filler_bytes": filler.nbytes if filler else 0,
        "items_to_join": 0,
    }
    common: dict[str, Any] = {
        "rows": messages.record(builder, out, cell_bytes=out.dtype.itemsize, lanes=1),
        "options": options,
        "runs": segments.runs,
    }
    launch(builder, family, steps, share=share, shares=shares, **common)
    if items > 1:
        launch(builder, family, 1, share=1, shares=shares | {"items_to_join": items}, **common)
