"""How one CPU item copies spans of bytes."""

from kernels.intrinsics.memory import (
    CACHE_LINE_BYTES,
    address_of,
    load,
    store,
    store_past_cache,
)
from kernels.intrinsics.types import Bytes, Pointer, Vector, device_function, word

_Word1, _Word2, _Word4, _Word8, _Word16, _Word32 = (word(1 << power) for power in range(6))
# Below this, the partial lines at a span's ends cost more than streaming its full lines saves.
_MIN_STREAMED_BYTES = 4 * CACHE_LINE_BYTES


@device_function
def _copy_both_ends(width: Vector, last: int, to: Bytes, source: Bytes) -> None:
    head, tail = load(width, source), load(width, source + last)
    store(to, head)
    store(to + last, tail)


@device_function
def copy_bytes(to: Bytes, source: Bytes, nbytes: int) -> None:
    """Copy at any alignment. A ragged end overlaps the word before it, so nothing is over-read."""
    if nbytes > 32:
        for at in range(0, nbytes - 32, 32):
            store(to + at, load(_Word32, source + at))
        store(to + (nbytes - 32), load(_Word32, source + (nbytes - 32)))
    elif nbytes >= 16:
        _copy_both_ends(_Word16, nbytes - 16, to, source)
    elif nbytes >= 8:
        _copy_both_ends(_Word8, nbytes - 8, to, source)
    elif nbytes >= 4:
        _copy_both_ends(_Word4, nbytes - 4, to, source)
    elif nbytes >= 2:
        _copy_both_ends(_Word2, nbytes - 2, to, source)
    elif nbytes == 1:
        store(to, load(_Word1, source))


@device_function
def _copy_words(
    width: Vector, to: Bytes, to_stride: int, source: Bytes, stride: int, rows: int
) -> None:
    for row in range(rows):
        store(to + row * to_stride, load(width, source + row * stride))


@device_function
def copy_rows(
    to: Bytes, to_stride: int, source: Bytes, stride: int, nbytes: int, rows: int
) -> None:
    """Rows of one word get a separate loop, without the branches of `copy_bytes`."""
    if nbytes == 1:
        _copy_words(_Word1, to, to_stride, source, stride, rows)
    elif nbytes == 2:
        _copy_words(_Word2, to, to_stride, source, stride, rows)
    elif nbytes == 4:
        _copy_words(_Word4, to, to_stride, source, stride, rows)
    elif nbytes == 8:
        _copy_words(_Word8, to, to_stride, source, stride, rows)
    else:
        for row in range(rows):
            copy_bytes(to + row * to_stride, source + row * stride, nbytes)


@device_function
def _copy_listed_words(
    width: Vector, to: Bytes, to_stride: int, source: Bytes, stride: int, rows: Pointer, count: int
) -> None:
    for at in range(count):
        store(to + at * to_stride, load(width, source + rows[at] * stride))


@device_function
def copy_listed_rows(
    to: Bytes, to_stride: int, source: Bytes, stride: int, nbytes: int, rows: Pointer, count: int
) -> None:
    """As `copy_rows`, but row `n` of the result is row `rows[n]` of the source."""
    if nbytes == 1:
        _copy_listed_words(_Word1, to, to_stride, source, stride, rows, count)
    elif nbytes == 2:
        _copy_listed_words(_Word2, to, to_stride, source, stride, rows, count)
    elif nbytes == 4:
        _copy_listed_words(_Word4, to, to_stride, source, stride, rows, count)
    elif nbytes == 8:
        _copy_listed_words(_Word8, to, to_stride, source, stride, rows, count)
    else:
        for at in range(count):
            copy_bytes(to + at * to_stride, source + rows[at] * stride, nbytes)


@device_function
def stream_bytes(to: Bytes, source: Bytes, nbytes: int, past_cache: int) -> None:
    """As `copy_bytes`. With `past_cache`, full cache lines get non-temporal stores.

    That saves a third of a large copy's memory traffic. The caller must end with a `fence`.
    """
    done = 0
    head = -address_of(to) & (CACHE_LINE_BYTES - 1)
    if past_cache and (nbytes >= _MIN_STREAMED_BYTES or head == 0):
        if head:
            copy_bytes(to, source, head)
        done = head
        while done + CACHE_LINE_BYTES <= nbytes:
            low, high = load(_Word32, source + done), load(_Word32, source + (done + 32))
            store_past_cache(to + done, low)
            store_past_cache(to + (done + 32), high)
            done += CACHE_LINE_BYTES
    if done < nbytes:
        copy_bytes(to + done, source + done, nbytes - done)
