"""Updates that need no indices: each element meets its own value, or all meet one, under a mask."""

from collections.abc import Callable
from typing import NamedTuple

from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, by_number, group_share
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.memory import load, pointer_to, private_array, store
from kernels.intrinsics.types import Bytes, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, or_lanes, reinterpret, where
from kernels.ops.scatter.folds import Arithmetic, arithmetic

OPERATIONS = ["set", "add", "mul", "min"]
_LANES = 16
_Mask, _MaskWords = Vector("uint8", _LANES), Vector("int64", 2)


class Elements(NamedTuple):
    out: Bytes
    old: Bytes  # may be `out`
    is_in_place: int
    values: Bytes
    value_step: int  # 1, or 0 to repeat one
    mask: Bytes
    has_mask: int
    operation: int
    sign: int


def _updater(dtype: str, lanes: int) -> Callable[..., Value]:
    """A function of the elements, the options, old values and new ones."""
    number, state = Vector(dtype, lanes), Vector(dtype.replace("float16", "float32"), lanes)

    def case(name: str) -> Callable[..., Value]:
        combine = arithmetic(name, dtype, state.dtype.name, lanes).combine

        @device_function
        def apply(options: Arithmetic, sign: int, old: Value, new: Value) -> Value:
            return convert(
                combine(options, convert(old, state), convert(new, state) * sign), number
            )

        return apply

    apply = by_number(
        [device_function(lambda options, sign, old, new: new), *map(case, OPERATIONS[1:])]
    )
    return device_function(
        lambda own, options, old, new: apply(own.operation, (options, own.sign, old, new))
    )


def update_gpu(dtype: str) -> Callable[..., None]:
    number, updated = Vector(dtype), _updater(dtype, 1)
    held_old, held_new = (private_array(number, WORDS_PER_ITEM) for _ in range(2))

    def kernel(own: Elements, options: Arithmetic, work: Work) -> None:
        """Unit: elements. An item asks for all of its own, and no other's, before it stores any."""
        begin, end = group_share(work)
        old, new, chosen = held_old(), held_new(), 0
        first = begin + item_id()
        if first >= end:
            return
        for step in range(WORDS_PER_ITEM):
            at = first + min(step, (end - 1 - first) // GROUP_SIZE) * GROUP_SIZE
            old[step] = pointer_to(number, own.old)[at]
            new[step] = pointer_to(number, own.values)[at * own.value_step]
            chosen |= (own.mask[at] != 0 if own.has_mask else True) << step
        for step in range(WORDS_PER_ITEM):
            at, is_chosen = first + step * GROUP_SIZE, chosen >> step & 1 != 0
            if at < end and (is_chosen or not own.is_in_place):
                result = updated(own, options, old[step], new[step])
                pointer_to(number, own.out)[at] = where(is_chosen, result, old[step])

    return kernel


def update_cpu(dtype: str) -> Callable[..., None]:
    number, vector = Vector(dtype), Vector(dtype, _LANES)
    updated, several_updated = _updater(dtype, 1), _updater(dtype, _LANES)

    def kernel(own: Elements, options: Arithmetic, work: Work) -> None:
        """Unit: elements. In place, a vector with no hit is not even read."""
        begin, end = group_share(work)
        out, old = pointer_to(number, own.out), pointer_to(number, own.old)
        values, whole = pointer_to(number, own.values), begin + ((end - begin) & -_LANES)
        for at in range(begin, whole, _LANES):
            mask = load(_Mask, own.mask + at) if own.has_mask else convert(1, _Mask)
            if or_lanes(reinterpret(mask, _MaskWords)) or not own.is_in_place:
                new = load(vector, values + at) if own.value_step else convert(values[0], vector)
                before = load(vector, old + at)
                store(
                    out + at, where(mask != 0, several_updated(own, options, before, new), before)
                )
        for at in range(whole, end):
            is_chosen = own.mask[at] != 0 if own.has_mask else True
            out[at] = where(
                is_chosen, updated(own, options, old[at], values[at * own.value_step]), old[at]
            )

    return kernel
