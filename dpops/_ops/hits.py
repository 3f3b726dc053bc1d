"""What nonzero and compress share: count the hits, make room for them, and launch a writer."""

from math import prod
from typing import Any

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import kernel_of, launch
from dpops._core.layout import DType, Shape, View, ceil_div
from dpops._core.manifest import CONSTANTS
from dpops._core.plan import COUNT, MAILBOX
from dpops._primitives.bitmap import as_elements, count_hits

# What a GPU group writes in one step of its loop, with the widest words.
_GROUP_BYTES = 16 << 10


class Hits:
    """Counts the hits of `mask`, and allocates `out`, of shape (*before, columns, *after).

    There is a column for each hit, unless `size` fixes their number. A small input is counted and
    written by one launch, into a result that has room for any count.
    """

    def __init__(
        self,
        builder: Builder,
        mask: View,
        before: Shape,
        after: Shape,
        dtype: DType,
        size: int | None,
        return_count: bool,
    ) -> None:
        self._builder, self._size = builder, size
        self._column_bytes = column_bytes = prod(before + after) * dtype.itemsize
        self._x = x = as_elements(builder, mask)
        self.past_cache_columns = ceil_div(builder.tuning.past_cache_bytes, column_bytes or 1)
        most = x.size if size is None else size
        is_single_launch = (
            x.bits <= CONSTANTS["single_launch_bits"]
            and most * column_bytes <= builder.tuning.small_bytes
        )

        self.count = builder.empty((), INT64, result=True) if return_count else None
        self._total, self._bitmap = self.count, None
        if not is_single_launch:
            self._total = self.count or builder.empty((), INT64)
            report = MAILBOX if size is None else None
            self._bitmap = count_hits(builder, x, self._total, report, column_bytes // 2)
        if size is not None:
            self.out = builder.empty((*before, size, *after), dtype, result=True)
            return
        capacity = most if is_single_launch else None
        self.out = builder.counted((*before, COUNT, *after), dtype, capacity)
        if not is_single_launch:
            builder.wait()

    def write(self, family: str, results: list[dict[str, Any]], *, splits_tiles: bool) -> None:
        """Launch the writer for each record. With `splits_tiles`, groups share a tile's hits."""
        builder, x, bitmap = self._builder, self._x, self._bitmap
        if bitmap:
            share = bitmap.tile_bits
        else:
            family = f"{family}_single_launch"
            share = kernel_of(builder, family).tile if builder.on_gpu else x.bits
        tiles = ceil_div(x.bits, share)
        strips = self._strips(tiles, max(self._size or 0, x.size if splits_tiles else 0))
        size = -1 if self._size is None else self._size
        columns = {"size": size, "strips": strips, "groups": tiles * strips}
        if bitmap:
            starts = bitmap.starts
            source: dict[str, Any] = {"bitmap": bitmap.words, "lead": x.lead, "starts": starts}
        else:
            source = {
                "x": x,
                "size_code": x.start.dtype.itemsize.bit_length() - 1,
                "report": MAILBOX if self._size is None else None,
            }
        for result in results:
            launch(
                builder,
                family,
                x.bits,
                share=share,
                readers=strips,
                total=self._total,
                columns=columns,
                result=result,
                **source,
            )
        if not bitmap and self._size is None:
            builder.wait()

    def _strips(self, tiles: int, columns: int) -> int:
        """How many groups share each tile: no more than it takes to fill the device."""
        tuning = self._builder.tuning
        least_bytes = _GROUP_BYTES if self._builder.on_gpu else 2 * tuning.min_share_bytes
        most = self._builder.device.compute_units * tuning.shares_per_unit
        return ceil_div(min(most, columns * self._column_bytes // least_bytes) or 1, tiles)
