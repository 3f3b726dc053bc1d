"""What an instruction does, apart from which registers it names: its form.

Millions of instructions have a few thousand forms, and each form gets one handler in C.
"""

from typing import Literal, NamedTuple

TYPE_BYTES = dict(ub=1, b=1, uw=2, w=2, ud=4, d=4, uq=8, q=8, hf=2, f=4, df=8)  # noqa: C408
SIGNED, UNSIGNED = frozenset({"b", "w", "d", "q"}), frozenset({"ub", "uw", "ud", "uq"})
INTEGERS, FLOATS = SIGNED | UNSIGNED, frozenset({"hf", "f", "df"})

Place = Literal[
    "null",
    "register",  # flags and a0 are read and written as ordinary registers
    "accumulator",
    "cr0",
    "immediate",  # of up to 32 bits, which the instruction's record holds
    "constant",  # of 64 bits, which the form holds
    "nibbles",  # a constant with four bits for each of eight lanes
    "indirect",  # a region that starts where a0 points
    "indirect lanes",  # each lane has its own address in a0
]


class UnknownError(Exception):
    """The machine code has something that is not modelled."""


def require(holds: object, what: str) -> None:
    if not holds:
        raise UnknownError(what)


class Operand(NamedTuple):
    place: Place
    type: str
    stride: int = 0  # in elements
    modifiers: str = ""  # any of "-", "~" and "(abs)"
    macro_accumulator: int = -1
    constant: int = 0  # or, for an indirect operand, the bytes that it adds to a0


class Message(NamedTuple):
    """As in core/machine.h, whose names the first two fields hold."""

    action: str
    space: str
    element_bytes: int
    vector: int
    is_transposed: bool
    has_result: bool
    surface_at: int = 0


class Form(NamedTuple):
    opcode: str
    width: int = 1
    is_masked: bool = False  # by the thread's active lanes; `(W)` says that it is not
    predicate: Literal["", "set", "clear"] = ""
    condition: str = ""  # such as "lt"
    operands: tuple[Operand, ...] = ()  # the destination first
    truth_table: int = 0  # of bfn
    message: Message | None = None

    @property
    def ends_block(self) -> bool:
        """Whether its handler returns to the scheduler, which counts where threads go on."""
        return self.opcode in ("jmpi", "goto", "goto.b", "join", "wait", "end", "illegal")
