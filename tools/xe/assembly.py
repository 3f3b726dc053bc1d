"""From the text of `ocloc disasm` to forms and records. Whatever is not known raises."""

import re
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from dpops._core.layout import ceil_div
from tools.xe.forms import (
    FLOATS,
    TYPE_BYTES,
    Form,
    Message,
    Operand,
    Place,
    UnknownError,
    require,
)

# These two are as in core/machine.h.
_ACCUMULATORS = 256 * 64
_FLAGS, _A0, _CR0 = (_ACCUMULATORS + 64 * rows for rows in (8, 9, 10))
RECORD = np.dtype(
    [
        ("handler", "u8"),
        ("operands", "i4", 4),
        *[(name, "u8") for name in ("entries", "lanes", "lines")],
        *[(name, "u1") for name in ("first_lane", "predicate_bit", "condition_bit")],
    ],
    align=True,
)

_LINE = re.compile(
    r"(?:\((?P<unmasked>W)?&?(?:(?P<inverted>~)?f(?P<predicate>\d\.\d))?\))?\s*(?P<opcode>\S+)"
    r"\s*(?:\((?P<width>\d+)\|M(?P<first_lane>\d+)\))?"
    r"\s*(?:\((?P<condition>\w\w)\)f(?P<flag>\d\.\d))?"
    r"(?P<operands>[^{/]*)(?:\{(?P<options>.*)\})?\s*(?:// (?P<comment>.*))?"
)
# Options that only tell the scoreboard what to wait for, or that the comment repeats.
_IDLE_OPTION = re.compile(r"|Compacted|EOT|ExBSO|[AFILM]?@\d|\$\d+(\.src|\.dst)?")
_REGISTER = re.compile(
    r"(?P<modifiers>[-~]?(?:\(abs\))?)"
    r"(?:(?P<file>r|acc|f|a|cr)(?P<number>\d+)\.(?P<element>\d+|nomme|mme\d)"
    r"|r\[a0\.(?P<address>\d+)(?:,(?P<offset>-?\d+))?\]"
    r"|null(?:\.\d+)?)"  # The compiler aligns a destination with its sources, even a null one.
    r"(?:<(?P<region>[\d;,]+)>)?"
)
_MESSAGE = re.compile(
    r"wr:(?P<address_length>\d+)\+(?P<data_length>\d+), rd:(?P<result_length>\d+); "
    r"(?:atomic_)?(?P<action>load|store|iinc|iadd|smax|or|icas|fadd)\.(?P<unit>ugm|slm)"
    r"\.d(?P<bits>8(?=u32)|16(?=u32)|32|64)(?:u32)?(?:x(?P<vector>\d+))?(?P<transposed>t)?"
    r"\.a(?P<address_bits>32|64)(?:\.(?:ca|cc|uc|wb))*"
    r"(?:\.flat|\.(?P<surface>bti\[255\]|bss\[a0\.(?P<handle>\d)\]))?(?:\[A(?P<offset>[-+]\w+)\])?"
)
_SPACES = {
    ("ugm", "64", ""): "GLOBAL",
    ("slm", "32", ""): "LOCAL",
    ("ugm", "32", "bss"): "SURFACE",
    ("ugm", "32", "bti"): "PAYLOAD",
}
# Arc A reads its payload, and nothing else, by the older data port.
_BLOCK_READ = re.compile(r"wr:1h\+0, rd:\d; oword aligned block read x([248])")
_PLAIN_MESSAGES = {
    "end of thread": "end",
    "signal barrier": "signal",
    "fence.slm.none.group": "fence local",
    "fence.ugm.none.group": "fence global",
    "fence invalid flush type scoped to tile": "fence global",
}
_IDLE_OPCODES = ("nop", "sync.nop", "sync.allrd", "sync.allwr")


class Registers(NamedTuple):
    """What a kernel was compiled for."""

    general: int  # how many general registers there are
    nbytes: int  # of one
    flag_bytes: int
    simd: int


class Code(NamedTuple):
    forms: list[Form]
    form_numbers: np.ndarray[Any, Any]  # for each instruction
    records: np.ndarray[Any, Any]


def _immediate(text: str, kind: str) -> int:
    """Its bits, as a signed number."""
    nbytes = TYPE_BYTES[kind]
    if kind in FLOATS and not text.startswith("0x"):
        nan = re.fullmatch(r"(-?)([qs])nan\((\w+)\)", text)
        number = np.array(float(f"{nan[1]}inf" if nan else text), f"f{nbytes}")
        bits = int(number.view(f"u{nbytes}"))
        if nan:
            bits |= (nan[2] == "q") << np.finfo(number.dtype).nmant - 1 | int(nan[3], 0)
    else:
        bits = int(text, 0) % (1 << 8 * nbytes)
    return int.from_bytes(bits.to_bytes(nbytes, "little"), "little", signed=True)


def _stride(region: str) -> int:
    """Only regions whose elements are evenly spaced are modelled."""
    match [int(number) for number in re.split("[;,]", region)]:
        case [stride]:
            return stride
        case [vertical, 0] | [vertical, 1, _]:
            return vertical
        # With three sources, a region's width is implied.
        case [vertical, horizontal] if vertical and vertical % horizontal == 0:
            return horizontal
        case [vertical, width, horizontal] if vertical == width * horizontal:
            return horizontal
    raise UnknownError("region")


@cache
def _operand(text: str, width: int, registers: Registers) -> tuple[Operand, int]:
    """Its form, and its number in the record."""
    name, _, kind = text.rpartition(":")
    if kind == "v":
        return Operand("nibbles", "w", constant=int(name, 0)), 0
    require(kind in TYPE_BYTES, "type")
    nbytes = TYPE_BYTES[kind]
    if not (found := _REGISTER.fullmatch(name)):
        bits = _immediate(name, kind)
        if nbytes == 8:
            return Operand("constant", kind, constant=bits), 0
        return Operand("immediate", kind), bits
    modifiers, file, number, element, address, offset, region = found.groups()
    if address:
        require(region == "1,0" or ";" in region, "region")
        operand = Operand("indirect lanes", kind, 0, modifiers, constant=int(offset or 0))
        if ";" in region:
            operand = operand._replace(place="indirect", stride=_stride(region))
        return operand, _A0 + 2 * int(address)
    if not file:
        return Operand("null", kind), 0

    is_macro = "mme" in element
    require(region or is_macro, "region")
    stride = _stride(region or "1") if width > 1 else 0
    start, pitch, room = {
        "r": (0, registers.nbytes, registers.general * registers.nbytes),
        "acc": (_ACCUMULATORS, registers.nbytes, registers.general // 32 * registers.nbytes),
        "f": (_FLAGS, 4, registers.flag_bytes),
        "a": (_A0, 32, 32),
        "cr": (_CR0, 4, 4),
    }[file]
    at = int(number) * pitch + (0 if is_macro else int(element) * nbytes)
    require(at + ((width - 1) * stride + 1) * nbytes <= room, "outside the registers")
    require(file != "acc" or kind not in ("b", "ub", "q", "uq"), "type of accumulator")
    place: Place = "accumulator" if file == "acc" else "cr0" if file == "cr" else "register"
    macro_accumulator = int(element[3]) if element.startswith("mme") else -1
    return Operand(place, kind, stride, modifiers, macro_accumulator), start + at


def _message(
    form: Form, comment: str, has_result: bool, registers: Registers
) -> tuple[Message, int, list[int]]:
    """Also its address's offset, and the registers that its result, addresses and data take."""
    found = _MESSAGE.fullmatch(comment)
    if not found:
        raise UnknownError("message")
    action, is_transposed = found["action"].upper(), bool(found["transposed"])
    size, vector = int(found["bits"]) // 8, int(found["vector"] or 1)
    space = _SPACES.get((found["unit"], found["address_bits"], (found["surface"] or "")[:3]), "")
    require(space and form.opcode == f"send.{found['unit']}", "address space")
    require(not is_transposed or form.width == 1, "width")
    require(has_result or action != "LOAD", "prefetch")
    require(vector == 1 or action in ("LOAD", "STORE"), "atomic on a vector")

    # The lengths in the descriptor must be those of the layout that core/messages.c assumes.
    values = ceil_div(form.width * max(size, 4), registers.nbytes) * vector
    if is_transposed:
        values = ceil_div(size * vector, registers.nbytes)
    addresses = ceil_div(form.width * int(found["address_bits"]) // 8, registers.nbytes)
    data = values * {"LOAD": 0, "IINC": 0, "ICAS": 2}.get(action, 1)
    lengths = [int(found[f"{part}_length"]) for part in ("result", "address", "data")]
    require(lengths[::2] == [values * has_result, data] and lengths[1] >= addresses, "lengths")
    surface_at = _A0 + 4 * int(found["handle"] or 0)
    message = Message(action, space, size, vector, is_transposed, has_result, surface_at)
    return message, int(found["offset"] or "0", 0), lengths


def _send(
    form: Form, words: list[str], comment: str, registers: Registers
) -> tuple[Form, list[int]]:
    names = [word.partition(":")[0] for word in words[:3]]  # of its result, addresses and data
    numbers = [0 if name == "null" else int(name.removeprefix("r")) for name in names]
    places = [number * registers.nbytes for number in numbers]
    if opcode := _PLAIN_MESSAGES.get(comment.partition("; ")[2]):
        require(not form.predicate and not form.is_masked, "a message that only some lanes send")
        return Form(opcode), places
    if block := _BLOCK_READ.fullmatch(comment):
        require(form.opcode == "send.dc0" and words[-1].endswith("FD"), "surface")
        message = Message("LOAD", "PAYLOAD", 4, 4 * int(block[1]), True, True)
        # Its offset is the third word of a header.
        return form._replace(opcode="send", width=1, message=message), [places[0], places[1] + 8]
    message, offset, lengths = _message(form, comment, words[0] != "null", registers)
    ends = [number + length for number, length in zip(numbers, lengths, strict=True)]
    require(max(ends) <= registers.general, "outside the registers")
    return form._replace(opcode="send", message=message), [*places, offset]


def _arithmetic(
    form: Form, words: list[str], writes_acc0: bool, registers: Registers
) -> tuple[Form, list[int]]:
    operands, numbers = zip(*[_operand(word, form.width, registers) for word in words], strict=True)
    opcode, _, table = form.opcode.partition(".0x")
    # Before Max there is no macl, and the option says which half mach gives: see the compiler's
    # IR_Builder::createMach and createMacl.
    if registers.nbytes == 32 and opcode == "mach":
        opcode = "mach.acc" if writes_acc0 else "macl"
    else:
        require(writes_acc0 == (opcode in ("addc", "subb")), "AccWrEn")
    form = form._replace(opcode=opcode, operands=operands, truth_table=int(table or "0", 16))
    return form, list(numbers)


@cache
def _writes_acc0(options: str) -> bool:
    others = [option for option in options.split(",") if not _IDLE_OPTION.fullmatch(option)]
    require(others in ([], ["AccWrEn"]), "option")
    return bool(others)


def _flag_bit(flag: str | None, first_lane: int, width: int, registers: Registers) -> int:
    if not flag:
        return 0
    bit = 32 * int(flag[0]) + 16 * int(flag[2]) + first_lane
    require(bit % 32 + width <= 32 and bit < 8 * registers.flag_bytes, "flag")
    return bit


def _instruction(line: str, registers: Registers) -> tuple[Form, list[Any], tuple[int, int, int]]:
    """Its form, its operands (for a branch, labels), and its first lane and two flag bits."""
    found = _LINE.fullmatch(line)
    if not found:
        raise UnknownError("syntax")
    opcode, words = found["opcode"], found["operands"].split()
    width, first_lane = int(found["width"] or 1), int(found["first_lane"] or 0)
    predicate: Any = "clear" if found["inverted"] else "set" if found["predicate"] else ""
    form = Form(opcode, width, not found["unmasked"], predicate, found["condition"] or "")
    writes_acc0 = _writes_acc0(found["options"] or "")
    predicate_bit = _flag_bit(found["predicate"], first_lane, width, registers)
    bits = first_lane, predicate_bit, _flag_bit(found["flag"], first_lane, width, registers)

    if opcode in ("jmpi", "goto", "goto.b", "join"):
        expected = (1, False) if opcode == "jmpi" else (registers.simd, True)
        require((width, form.is_masked) == expected and not first_lane, "form of branch")
        return form, words, bits
    if opcode in ("illegal", "sync.bar"):
        require(words in ([], ["0x0"], ["null"]), "named barrier")
        return Form("illegal" if opcode == "illegal" else "wait"), [], bits
    if opcode == "csel":  # only as a workaround for the hardware, which copies a register to itself
        require(len({re.sub("<.*>", "", word) for word in words}) == 1, "csel")
    if opcode in (*_IDLE_OPCODES, "csel"):
        return Form("nop"), [], bits
    if opcode.startswith("send."):
        return *_send(form, words, (found["comment"] or "").strip(), registers), bits
    return *_arithmetic(form, words, writes_acc0, registers), bits


def instruction_lines(text: str) -> tuple[list[str], dict[str, int]]:
    """Each instruction's text, and the number of the one that each label names."""
    lines: list[str] = []
    labels = {}
    for line in map(str.strip, text.splitlines()):
        if line.startswith("L"):
            labels[line.removesuffix(":")] = len(lines)
        elif line:
            lines.append(line)
    return lines, labels


def parse(text: str, registers: Registers) -> Code:
    lines, labels = instruction_lines(text)
    forms: dict[Form, int] = {}
    form_numbers, rows = [], []
    for at, line in enumerate(lines):
        try:
            form, operands, bits = _instruction(line, registers)
            if form.opcode == "goto":  # lanes are woken at joins alone
                require(all(lines[labels[to]].startswith("join") for to in operands), "target")
            if form.ends_block and form.opcode != "end":
                operands = [labels[to] - at for to in operands]
        except (UnknownError, ValueError, KeyError) as error:
            raise UnknownError(f"{error}: {' '.join(line.split())}") from None
        form_numbers.append(forms.setdefault(form, len(forms)))
        rows.append((0, (*operands, 0, 0, 0, 0)[:4], 0, 0, 0, *bits))
    return Code(list(forms), np.array(form_numbers, np.uint16), np.array(rows, RECORD))
