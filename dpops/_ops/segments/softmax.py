"""segment_softmax: a fold that finds each segment's peak and scale, then a pass that normalises.

The peak is the maximum, and the scale comes from the sum of exp(x - peak). A logsumexp is that
fold alone.
"""

from typing import Any

from dpops._core import checks, dtypes, promotion
from dpops._core.builder import Builder
from dpops._core.dtypes import FLOAT32, NAMES
from dpops._core.launch import can_run, launch
from dpops._core.layout import DType, View
from dpops._indices.locator import picks
from dpops._indices.segments import Segmented
from dpops._ops.fold_runs import FoldKernel, fold_runs
from dpops._ops.output import deliver, destination
from dpops._ops.segments.messages import Messages, fold_merge_path, merge_path_lanes
from dpops._ops.segments.rows import as_rows, check_floats, check_rows, gpu_lanes, row_bytes
from dpops._primitives.copy import packed
from dpops._primitives.fill import constant_row, fill


def _fold_peaks(
    builder: Builder,
    rows: View,
    segments: Segmented,
    out: View,
    options: dict[str, Any],
    lanes: int,
    filler: Any = None,
) -> None:
    """`options` are the kernels' `Softmax`. With no `filler`, empty segments are left alone."""
    width, name = rows.shape[1], NAMES[rows.dtype]
    messages = Messages(rows, picks(None, segments.positions))
    if merge_path_lanes(builder, "softmax", messages):
        row = None if filler is None else constant_row(builder, width, out.dtype, filler)
        fold_merge_path(builder, "softmax", messages, segments, out, options, row)
        return
    if filler is not None:
        fill(builder, out, filler)
    lanes = lanes if can_run(builder, f"messages_softmax_{name}_{lanes}") else 1
    record = {
        "out": out,
        "cell_bytes": width * out.dtype.itemsize,
        "updates": rows,
        "update_bytes": row_bytes(rows),
        "inner": None,
        "outer": None,
        "byte_mask": -1,
        "width": width // lanes,
        "sign": 1,
    }
    fold = FoldKernel(f"messages_softmax_{name}_{lanes}", record, options)
    fold_runs(builder, fold, segments.runs)


def segment_logsumexp(
    builder: Builder, x: View, segments: Segmented, dtype: DType, filler: Any
) -> View:
    """`x` has a row for each position, and `dtype` is the result's."""
    check_floats("x", x)
    dtypes.castable("x", x.dtype, dtype)
    if dtype.kind != "f":
        raise TypeError(f"reduce='logsumexp' is not defined for dtype {dtype}")
    shape = (segments.size, *x.shape[1:])
    checks.output(builder.out, shape, dtype)
    if not (x.size and segments.size):
        return deliver(builder, fill(builder, destination(builder, shape, dtype), filler))
    working = promotion.working_dtype(dtype, x.dtype, "logsumexp", builder.device)
    rows = as_rows(builder, x if x.dtype == working else packed(builder, x, working))
    stored = max(working, FLOAT32)
    out = destination(builder, shape, dtype) if stored == dtype else builder.empty(shape, stored)
    lanes = gpu_lanes(rows.shape[1], rows, as_rows(builder, out))
    options = {"log": True, "is_logsumexp": True, "scale_bytes": 0}
    _fold_peaks(builder, rows, segments, out, options, lanes, filler)
    return deliver(builder, out, dtype)


def segment_softmax(builder: Builder, x: View, segments: Segmented, log: bool) -> tuple[View]:
    check_rows("x", x, segments.positions)
    check_floats("x", x)
    checks.output(builder.out, x.shape, x.dtype)
    out = destination(builder, x.shape, x.dtype)
    if not (x.size and segments.size):
        return (deliver(builder, fill(builder, out, float("-inf") if log else 0)),)

    rows = as_rows(builder, x)
    width, name = rows.shape[1], NAMES[x.dtype]
    peaks = builder.empty((2, segments.size, width), max(x.dtype, FLOAT32))
    options = {"log": bool(log), "is_logsumexp": False, "scale_bytes": peaks.nbytes // 2}
    lanes = gpu_lanes(width, rows, as_rows(builder, out))
    _fold_peaks(builder, rows, segments, peaks, options, lanes)

    family, units, columns = f"normalise_{name}", x.shape[0], width
    if builder.on_gpu:
        family, units, columns = f"{family}_{lanes}", x.size // lanes, width // lanes
    normalised = {
        "out": out,
        "x": rows,
        "row_bytes": row_bytes(rows),
        "width": columns,
        "ids": segments.ids,
        "segments": segments.size,
        "peaks": peaks,
    }
    launch(builder, family, units, unit_bytes=16 * width, rows=normalised, options=options)
    return (deliver(builder, out),)
