"""A stable radix sort of rows. It gives their sorted values, their positions, or both."""

from typing import Any, NamedTuple

from dpops._core.builder import Builder
from dpops._core.dtypes import BYTE, INT32, INT64
from dpops._core.launch import launch, share_count
from dpops._core.layout import CACHE_LINE_BYTES, View, ceil_div, round_up
from dpops._core.manifest import CONSTANTS
from dpops._primitives.copy import as_packed
from dpops._primitives.fill import full
from dpops._primitives.ranks import Order, order_of
from dpops._primitives.scan import scan_rows

TILE: int = CONSTANTS["sort_tile"]
_DIGIT_BITS: dict[str, int] = CONSTANTS["digit_bits"]
# A GPU keeps a position in 32 bits, and counts a span's values in 31.
_LONGEST_WITH_POSITIONS, _MOST_TILES_IN_SPAN = 1 << 32, (1 << 30) // TILE
# A CPU's sort of one value takes about as long as a copy of this many bytes.
_VALUE_COST_BYTES = 64


class Sorted(NamedTuple):
    """Contiguous arrays of the rows' shape. One that was not asked for holds nothing of use."""

    values: View
    positions: View


class _Job(NamedTuple):
    rows: View  # It is contiguous, and has two axes.
    order: Order
    outputs: dict[str, Any]  # The kernels' `Outputs`.
    wanted: range  # The places of a row that must get their sorted values.
    bits: range | None = None  # If these are known to be all that needs sorting.


def _sort_long_rows(builder: Builder, job: _Job, spare: View) -> None:
    (count, length), size, digit_bits = job.rows.shape, job.rows.dtype.itemsize, _DIGIT_BITS["gpu"]
    digits, tiles = 1 << digit_bits, ceil_div(length, TILE)
    groups = builder.device.compute_units * builder.tuning.shares_per_unit
    span = TILE * min(ceil_div(tiles, ceil_div(groups, count)), _MOST_TILES_IN_SPAN)
    in_row = ceil_div(length, span)
    is_scanned = in_row > builder.tuning.unscanned_spans
    counts = builder.empty((count, in_row, digits), INT64)
    batch_bits = min((CONSTANTS["scan_tile"] // in_row or 1).bit_length() - 1, digit_bits)
    totals = builder.empty((count, digits >> batch_bits), INT64) if is_scanned else counts
    spans = {"row_length": length, "length": span, "in_row": in_row, "counts": counts}
    spans |= {"is_scanned": is_scanned, "batch_bits": batch_bits, "totals": totals}
    common: dict[str, Any] = {"order": job.order.unsigned(job.rows.dtype), "spans": spans}
    shifts = (job.bits or range(8 * size))[::digit_bits]
    needed = (1 << len(shifts)) - 1 if job.bits or size == 1 else 0
    found = None if needed else full(builder, (4,), INT32, 0)
    has_spare_positions = job.outputs["wants_positions"] and len(shifts) > 1
    spare_positions = builder.empty(job.rows.shape, INT32) if has_spare_positions else None

    for number, shift in enumerate(shifts):
        pass_ = {"number": number, "shift": shift, "needed": needed, "found": found}
        common["pass_"] = pass_ | {"source": job.rows, "spare": spare}
        out = job.outputs["values"]
        launch(builder, f"count_digits_{size}", count * in_row, share=1, out=out, **common)
        if is_scanned:
            scan_rows(builder, counts, in_row << batch_bits, totals)
        launch(
            builder,
            f"move_values_{size}",
            count * in_row,
            share=1,
            outputs=job.outputs,
            spare_positions=spare_positions,
            **common,
        )


def _sort_on_gpu(builder: Builder, job: _Job) -> None:
    (count, length), dtype = job.rows.shape, job.rows.dtype
    if length > TILE:
        spare = builder.empty(job.rows.shape, dtype) if dtype.itemsize > 1 else job.rows
        _sort_long_rows(builder, job, spare)
        return
    launch(
        builder,
        f"sort_short_rows_{dtype.itemsize}",
        count,
        share=min(TILE // length, count),
        source=job.rows,
        order=job.order.unsigned(dtype),
        length=length,
        outputs=job.outputs,
    )


def _split_into_buckets(builder: Builder, job: _Job, in_row: int, cached: int) -> View:
    """Move the values to the result, and return where each bucket starts there."""
    (count, length), size, digits = job.rows.shape, job.rows.dtype.itemsize, 1 << _DIGIT_BITS["cpu"]
    shares = {
        "source": job.rows,
        "row_length": length,
        "in_row": in_row,
        "buckets": length * CONSTANTS["buckets_per_cache"] // cached,
        "counts": builder.empty((count, in_row, digits), INT64),
    }
    starts = builder.empty((count, digits), INT64)
    common: dict[str, Any] = {"share": 1, "shares": shares, "order": job.order}
    launch(builder, f"count_digits_{size}", count * in_row, **common)
    launch(
        builder, f"move_values_{size}", count * in_row, outputs=job.outputs, starts=starts, **common
    )
    return starts


def _sort_on_cpu(builder: Builder, job: _Job) -> None:
    """Each core sorts whole rows or, if those are too few to share out, buckets of them."""
    rows, (count, length) = job.rows, job.rows.shape
    cached = min(builder.tuning.window_bytes // 8, CONSTANTS["most_tags"])
    tasks, starts = share_count(builder, rows.size * _VALUE_COST_BYTES), None
    if count < tasks and length > cached:
        in_row = ceil_div(tasks, count)
        starts = _split_into_buckets(builder, job, min(in_row, length // cached + 1), cached)
    units = rows.size if starts else count
    share = units // tasks or 1
    tasks, cached = ceil_div(units, share), min(cached, length)
    spare = rows.size if starts else tasks * length
    position_bytes = spare * INT64.itemsize * job.outputs["wants_positions"]
    value_bytes = round_up(spare * rows.dtype.itemsize, CACHE_LINE_BYTES)
    tag_bytes = tasks * 2 * cached * INT32.itemsize
    scratch = builder.empty((position_bytes + value_bytes + tag_bytes,), BYTE)
    launch(
        builder,
        f"sort_ranges_{rows.dtype.itemsize}",
        units,
        share=share,
        ranges={
            "row_length": length,
            "first_wanted": job.wanted.start,
            "last_wanted": job.wanted.stop - 1,
            "source": rows,
            "bucket_count": starts.size if starts else 0,
            "starts": starts,
            "size": rows.size,
        },
        order=job.order,
        outputs=job.outputs,
        scratch={
            "positions": scratch,
            "values": scratch.at(position_bytes),
            "tags": scratch.at(position_bytes + value_bytes),
            "cached": cached,
        },
    )


def _outputs(values: View, positions: View | None, wants_values: bool) -> dict[str, Any]:
    flags = {"wants_values": wants_values, "wants_positions": positions is not None}
    return {"values": values, "positions": positions, **flags}


def sort_rows(
    builder: Builder,
    x: View,
    descending: bool = False,
    *,
    values: bool = False,
    positions: bool = False,
    wanted: range | None = None,
    result: bool = False,
) -> Sorted:
    """Sort along the last axis. With `result`, what is asked for can be returned from the plan.

    With `wanted`, the other places of a row need only be partitioned: none before those holds a
    later value, and none after them an earlier one.
    """
    length = x.shape[-1]
    if positions and x.size and length > _LONGEST_WITH_POSITIONS:
        raise ValueError(f"an axis of {length:,} is too long to sort by index: the limit is 2**32")
    is_one_pass = builder.on_gpu and (length <= TILE or x.dtype.itemsize == 1)
    shape = x.shape if values or not is_one_pass else ()
    out = builder.empty(shape, x.dtype, result=result and values)
    places = builder.empty(x.shape, INT64, result=result) if positions else None
    if x.size:
        rows = as_packed(builder, x).reshaped(x.size // length, length)
        order, outputs = order_of(x.dtype, descending), _outputs(out, places, values)
        job = _Job(rows, order, outputs, wanted or range(length))
        (_sort_on_gpu if builder.on_gpu else _sort_on_cpu)(builder, job)
    return Sorted(out, places or out)


def _sort_records_on_cpu(
    builder: Builder, arrays: tuple[View, View], bits: range, cells: View | None
) -> View:
    """The digits are equally wide, and have at most twice as many values as there are records."""
    (records, spare), count, most = arrays, arrays[0].size, _DIGIT_BITS["cpu"]
    digit_bits = ceil_div(len(bits), ceil_div(len(bits), min(most, count.bit_length())))
    tasks = share_count(builder, 2 * records.nbytes)
    counts = builder.empty((tasks, 1 << most), INT64)
    shares = {"row_length": count, "in_row": tasks, "buckets": 1 << digit_bits, "counts": counts}
    for shift in bits[::digit_bits]:
        position_bits = bits.start if cells else 0
        common: dict[str, Any] = {
            "shares": shares | {"source": cells or records},
            "shift": shift - position_bits,
        }
        launch(builder, "count_records", tasks, share=1, **common)
        launch(
            builder,
            "move_records",
            tasks,
            share=1,
            position_bits=position_bits,
            out=spare,
            **common,
        )
        records, spare, cells = spare, records, None
    return records


def sort_records(
    builder: Builder, records: View, bits: range, *, result: bool, cells: View | None = None
) -> View:
    """Sort int64 records by these bits. `records` is overwritten.

    Higher bits must be 0, and lower bits must rise. Only a CPU takes `cells`, from which it makes
    the records on the way.
    """
    if not (bits and records.size):
        return records
    rows, out = (
        records.reshaped(1, records.size),
        builder.empty(records.shape, INT64, result=result),
    )
    if not builder.on_gpu:
        return _sort_records_on_cpu(builder, (records, out), bits, cells)
    job = _Job(rows, order_of(INT64), _outputs(out, None, True), range(records.size), bits)
    if records.size <= TILE:
        _sort_on_gpu(builder, job)
        return out
    if len(bits[:: _DIGIT_BITS["gpu"]]) % 2 == 0:  # The passes go back and forth.
        out, records = records, out
    _sort_long_rows(builder, job._replace(outputs=_outputs(out, None, True)), spare=records)
    return out
