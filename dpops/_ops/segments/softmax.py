"""segment_softmax: a fold that keeps a peak and a scale for each segment, and one more pass.

A logsumexp is that fold alone.
"""

from typing import Any

from dpops._core import checks, dtypes, promotion
from dpops._core.builder import Builder
from dpops._core.dtypes import FLOAT32, NAMES
from dpops._core.launch import can_run, launch
from dpops._core.layout import DType, View
from dpops._indices.locator import picks
from dpops._indices.segments import Segmented
from dpops._ops.fold_runs import Fold, fold_runs
from dpops._ops.output import deliver, destination
from dpops._ops.segments.messages import Messages, fold_in_shares, share_lanes
from dpops._ops.segments.rows import as_rows, check_floats, check_rows, gpu_lanes, row_bytes
from dpops._primitives.copy import packed
from dpops._primitives.fill import constant_row, fill


def _fold_peaks(
    plan: Builder,
    rows: View,
    segments: Segmented,
    out: View,
    options: tuple[int, ...],
    lanes: int,
    filler: Any = None,
) -> None:
    """`options` are the kernels' `Softmax`. With no `filler`, empty segments are left alone."""
    width, name = rows.shape[1], NAMES[rows.dtype]
    messages = Messages(rows, picks(None, segments.positions))
    if share_lanes(plan, "softmax", messages):
        row = None if filler is None else constant_row(plan, width, out.dtype, filler)
        fold_in_shares(plan, "softmax", messages, segments, out, options, row)
        return
    if filler is not None:
        fill(plan, out, filler)
    lanes = lanes if can_run(plan, f"pass_softmax_{name}_{lanes}") else 1
    record = messages.record(plan, out, width * out.dtype.itemsize, lanes)
    fold_runs(plan, Fold(f"pass_softmax_{name}_{lanes}", record, options, 32), segments.runs)


def segment_logsumexp(
    plan: Builder, x: View, segments: Segmented, dtype: DType, filler: Any
) -> View:
    """For an `x` with a row for each position, and a result of this dtype."""
    check_floats("x", x)
    dtypes.castable("x", x.dtype, dtype)
    if dtype.kind != "f":
        raise TypeError(f"reduce='logsumexp' is not defined for dtype {dtype}")
    shape = (segments.size, *x.shape[1:])
    checks.output(plan.out, shape, dtype)
    if not (x.size and segments.size):
        return deliver(plan, fill(plan, destination(plan, shape, dtype), filler))
    working = promotion.working_dtype(dtype, x.dtype, "logsumexp", plan.device)
    rows = as_rows(plan, x if x.dtype == working else packed(plan, x, working))
    kept = max(working, FLOAT32)
    out = destination(plan, shape, dtype) if kept == dtype else plan.empty(shape, kept)
    lanes = gpu_lanes(rows.shape[1], rows, as_rows(plan, out))
    _fold_peaks(plan, rows, segments, out, (True, True, 0), lanes, filler)
    return deliver(plan, out, dtype)


def segment_softmax(plan: Builder, x: View, segments: Segmented, log: bool) -> tuple[View]:
    check_rows("x", x, segments.positions)
    check_floats("x", x)
    checks.output(plan.out, x.shape, x.dtype)
    out = destination(plan, x.shape, x.dtype)
    if not (x.size and segments.size):
        return (deliver(plan, fill(plan, out, float("-inf") if log else 0)),)

    rows = as_rows(plan, x)
    width, name = rows.shape[1], NAMES[x.dtype]
    peaks = plan.empty((2, segments.size, width), max(x.dtype, FLOAT32))
    options = (bool(log), False, peaks.nbytes // 2)
    lanes = gpu_lanes(width, rows, as_rows(plan, out))
    _fold_peaks(plan, rows, segments, peaks, options, lanes)

    family, units, columns = f"normalise_{name}", x.shape[0], width
    if plan.on_gpu:
        family, units, columns = f"{family}_{lanes}", x.size // lanes, width // lanes
    normalised = (out, rows, row_bytes(rows), columns, segments.ids, segments.size, peaks)
    launch(plan, family, units, unit_bytes=16 * width, rows=normalised, options=options)
    return (deliver(plan, out),)
