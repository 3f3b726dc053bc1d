"""segment_softmax: a fold that keeps a peak and a scale for each segment, and one more pass."""

from dpops._core import checks
from dpops._core.builder import Builder
from dpops._core.dtypes import FLOAT32, NAMES
from dpops._core.launch import can_run, launch
from dpops._core.layout import View
from dpops._indices.locator import picks
from dpops._indices.segments import Segmented
from dpops._ops.fold_runs import Fold, fold_runs
from dpops._ops.output import deliver, destination
from dpops._ops.segments.messages import Messages, fold_in_shares, share_lanes
from dpops._ops.segments.rows import as_rows, check_floats, check_rows, gpu_lanes, row_bytes
from dpops._primitives.fill import fill


def segment_softmax(plan: Builder, x: View, segments: Segmented, log: bool) -> tuple[View]:
    check_rows("x", x, segments.positions)
    check_floats("x", x)
    checks.output(plan.out, x.shape, x.dtype)
    out = destination(plan, x.shape, x.dtype)
    if not (x.size and segments.size):
        return (deliver(plan, fill(plan, out, float("-inf") if log else 0)),)

    rows = as_rows(plan, x)
    width, name, messages = rows.shape[1], NAMES[x.dtype], Messages(rows, picks(None, x.shape[0]))
    peaks = plan.empty((2, segments.size, width), max(x.dtype, FLOAT32))
    options, lanes = (bool(log), peaks.nbytes // 2), gpu_lanes(width, rows, as_rows(plan, out))
    if share_lanes(plan, "softmax", messages):
        fold_in_shares(plan, "softmax", messages, segments, peaks, options)
    else:
        own = lanes if can_run(plan, f"pass_softmax_{name}_{lanes}") else 1
        record = messages.record(plan, peaks, width * peaks.dtype.itemsize, own)
        fold_runs(plan, Fold(f"pass_softmax_{name}_{own}", record, options, 32), segments.runs)

    family, units, columns = f"normalise_{name}", x.shape[0], width
    if plan.on_gpu:
        family, units, columns = f"{family}_{lanes}", x.size // lanes, width // lanes
    normalised = (out, rows, row_bytes(rows), columns, segments.ids, segments.size, peaks)
    launch(plan, family, units, unit_bytes=16 * width, rows=normalised, options=options)
    return (deliver(plan, out),)
