"""A few records sorted within one group of any size, as a step of a larger kernel."""

from kernels.intrinsics.groups import barrier, item_count, item_id
from kernels.intrinsics.types import Pointer, device_function


@device_function
def group_sort(records: Pointer, count: int) -> None:
    """A bitonic sort in local memory. Each merge starts by mirroring, so any count will do.

    An item owns pairs of records, and a barrier ends each round of exchanges.
    """
    sorted_length = 1
    while sorted_length < count:
        gap, partner_bits = sorted_length, 2 * sorted_length - 1
        while gap:
            for pair in range(item_id(), count >> 1, item_count()):
                low = (pair & -gap) << 1 | pair & (gap - 1)
                low ^= (gap - 1) & partner_bits  # This makes the higher partners ascend.
                high = low ^ partner_bits
                if high < count:
                    first, second = records[low], records[high]
                    records[low], records[high] = min(first, second), max(first, second)
            barrier()
            gap >>= 1
            partner_bits = gap
        sorted_length *= 2
