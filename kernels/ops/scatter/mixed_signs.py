"""min and max of signed old values and uint64 updates. No dtype holds both.

An engine first reduces the updates alone. This pass then compares each winner with the old value.
"""

from kernels.common.work import Work, item_share
from kernels.intrinsics.integers import below
from kernels.intrinsics.types import Int64s


def keep_old_winners(
    old: Int64s, best: Int64s, is_max: int, arg: Int64s, wants_arg: int, no_winner: int, work: Work
) -> None:
    """Unit: elements. `best` has each one's winning update as uint64 bits, and gets its result.

    The old value wins a tie.
    """
    begin, end = item_share(work)
    for at in range(begin, end):
        if is_max:
            update_wins = old[at] < 0 or below(old[at], best[at])
        else:
            update_wins = old[at] >= 0 and below(best[at], old[at])
        if not update_wins:
            best[at] = old[at]
            if wants_arg:
                arg[at] = no_winner
