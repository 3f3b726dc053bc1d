"""Non-decreasing arrays of int64, such as sorted ids and offsets."""

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import View
from dpops._core.plan import MAILBOX


def count_below(builder: Builder, values: View, keys: range, shift: int = 0) -> View:
    """For each key, count the values below `key << shift`, into a new result of the plan."""
    out = builder.empty((len(keys),), INT64, result=True)
    launch(
        builder,
        "count_below",
        out.size,
        unit_bytes=32,
        values=values,
        size=values.size,
        shift=shift,
        first_key=keys.start,
        out=out,
    )
    return out


def report_unsorted(builder: Builder, values: View, *, starts_at_zero: bool = False) -> None:
    """Set the mailbox to 1 if the values ever decrease, or fail `starts_at_zero`."""
    launch(
        builder,
        "find_fall",
        values.size,
        values=values,
        starts_at_zero=starts_at_zero,
        found=MAILBOX,
    )


def differences(builder: Builder, values: View) -> View:
    """`values[1:] - values[:-1]`, as a new result of the plan."""
    out = builder.empty((values.size - 1,), INT64, result=True)
    launch(builder, "differences", out.size, values=values, out=out)
    return out
