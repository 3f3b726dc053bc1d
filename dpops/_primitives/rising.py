"""Arrays of int64 that never fall, such as sorted ids and offsets."""

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import View
from dpops._core.plan import MAILBOX


def count_below(builder: Builder, values: View, keys: range, shift: int = 0) -> View:
    """A result: for each key, how many of the values are below `key << shift`."""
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


def report_fall(builder: Builder, values: View, *, starts_at_zero: bool = False) -> None:
    """The next answer is 1 if a value is below the one before it."""
    launch(
        builder,
        "find_fall",
        values.size,
        values=values,
        starts_at_zero=starts_at_zero,
        found=MAILBOX,
    )


def differences(builder: Builder, values: View) -> View:
    """A result: from each value to the next."""
    out = builder.empty((values.size - 1,), INT64, result=True)
    launch(builder, "differences", out.size, values=values, out=out)
    return out
