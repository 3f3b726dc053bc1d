"""What a plan needs to know about the 32-bit paths of the GPU's kernels."""

# A lean path takes only counts, strides and offsets of less than this size.
LEAN_LIMIT = 1 << 31


def magic_of(divisor: int) -> int:
    """The number by which the kernels' `divide_by_magic` divides, with no division.

    It is a shift above a multiplier of 32 bits, after Granlund and Montgomery.
    """
    shift = (divisor - 1).bit_length()
    return shift << 32 | ((1 << 31 + shift) - 1) // divisor + 1
