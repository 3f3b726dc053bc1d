"""What each form of instruction does, as the body of a C function. core/machine.h has its macros.

The sources are Intel's vISA documents and the compiler's own code. Integers are computed in 64
bits and cut to the destination's type, and the C compiler narrows that where it can.
"""

from typing import NamedTuple

from dpops._core.layout import ceil_div
from tools.xe.forms import FLOATS, INTEGERS, SIGNED, TYPE_BYTES, UNSIGNED, Form, Operand, require

_DWORDS, _ANY = frozenset({"d", "ud"}), INTEGERS | FLOATS
_FLOAT_TYPES = {"hf": "_Float16", "f": "float", "df": "double"}
_CONDITIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_SLOT_BYTES = 32


class Operation(NamedTuple):
    sources: int
    types: frozenset[str]  # that the first source may have
    result: str  # in C, of one lane's sources a, b and c
    to_acc0: str = ""  # what it also leaves in the first accumulator


# A mul has left the product with the low half of b in the first accumulator.
_PRODUCT = "(t->products[lane] + a * (b & ~0xFFFF))"
_OPERATIONS = {
    "mov": Operation(1, _ANY, "a"),
    "sel": Operation(2, _ANY, "is_chosen ? a : b"),
    "cmp": Operation(2, _ANY, "-is_chosen"),
    "add": Operation(2, _ANY, "a + b"),
    "add3": Operation(3, INTEGERS, "a + b + c"),
    "addc": Operation(2, frozenset({"ud"}), "a + b", "(u32)(a + b) < (u32)a"),
    "subb": Operation(2, frozenset({"ud"}), "a - b", "(u32)a < (u32)b"),
    "mul": Operation(2, _ANY, "a * b"),
    "mad": Operation(3, INTEGERS | {"f", "df"}, "a + b * c"),
    "macl": Operation(2, _DWORDS, _PRODUCT),
    "mach": Operation(2, _DWORDS, f"{_PRODUCT} >> 32"),
    "mach.acc": Operation(2, _DWORDS, f"{_PRODUCT} >> 32", _PRODUCT),
    "and": Operation(2, INTEGERS, "a & b"),
    "or": Operation(2, INTEGERS, "a | b"),
    "xor": Operation(2, INTEGERS, "a ^ b"),
    "not": Operation(1, INTEGERS, "~a"),
    "bfn": Operation(3, INTEGERS, ""),
    "shl": Operation(2, INTEGERS, "({word})a << (b & {count})"),
    "shr": Operation(2, UNSIGNED, "({word})a >> (b & {count})"),
    "asr": Operation(2, SIGNED, "({signed_word})a >> (b & {count})"),
    "cbit": Operation(1, _DWORDS | {"uw"}, "__builtin_popcount(a)"),
    "lzd": Operation(1, _DWORDS, "(u32)a ? __builtin_clz(a) : 32"),
    "fbl": Operation(1, _DWORDS | {"uw"}, "(u32)a ? __builtin_ctz(a) : -1"),
    "bfrev": Operation(1, _DWORDS, "reversed_bits(a)"),
    "rnde": Operation(1, frozenset({"f"}), "__builtin_roundevenf(a)"),
    "rndd": Operation(1, frozenset({"f"}), "__builtin_floorf(a)"),
    "rndz": Operation(1, frozenset({"f"}), "__builtin_truncf(a)"),
    # core/division.c works these out from their sources.
    "math.inv": Operation(1, frozenset({"f"}), "a"),
    "math.invm": Operation(2, frozenset({"f", "df"}), "values[0][lane]"),
    "madm": Operation(3, frozenset({"f", "df"}), "values[0][lane]"),
}
_CONTROL = {
    "nop": "NEXT;",
    "illegal": 'xe_fail(in, "it reaches an illegal instruction");',
    "jmpi": "return in + (mask ? in->operands[0] : 1);",
    "goto": "return go_forward(t, in, mask);",
    "goto.b": "return go_back(t, in, mask);",
    "join": "return join(t, in, in);",
    "signal": "xe_signal(t, in); NEXT;",
    "wait": "return xe_wait(t, in);",
    "end": "return xe_end(t, in);",
    "fence global": "t->is_fenced[GLOBAL] = 1; NEXT;",
    "fence local": "t->is_fenced[LOCAL] = 1; NEXT;",
}


def _bits_type(kind: str) -> str:
    return f"{'i' if kind in SIGNED else 'u'}{8 * TYPE_BYTES[kind]}"


def _word(operand: Operand) -> str | None:
    """The type of which each lane of a strided region is one part, if there is one."""
    nbytes = TYPE_BYTES[operand.type] * operand.stride
    return f"u{8 * nbytes}" if operand.stride > 1 and nbytes <= 8 else None


def _fetched(operand: Operand, number: int) -> str:
    """One lane's bits, before any modifier."""
    kind, at, nbytes = _bits_type(operand.type), f"in->operands[{number}]", TYPE_BYTES[operand.type]
    if operand.place == "immediate":
        return f"({kind}){at}"
    if operand.place == "constant":
        return f"({kind}){operand.constant % 2**64}u"
    if operand.place == "nibbles":
        return f"(i32)({operand.constant}u << (28 - lane % 8 * 4)) >> 28"
    if operand.place.startswith("indirect"):
        address = f"AT(u16, {at})[{'lane' if operand.place == 'indirect lanes' else 0}]"
        byte = f"{address} + {operand.constant} + lane * {operand.stride * nbytes}"
        return f"*({kind} *)xe_indirect(t, in, BIT(mask, lane), {byte}, {nbytes})"
    if word := _word(operand):
        return f"({kind})(WORDS({word}, {number})[lane] >> PLACE_IN({word}, {number}))"
    return f"AT({kind}, {at})[lane * {operand.stride}]"


def _source(operand: Operand, number: int) -> str:
    """Declares a, b or c. A float also has its bits, as a_bits."""
    name, value = "_abc"[number], _fetched(operand, number)
    is_absolute = "abs" in operand.modifiers
    if operand.type in INTEGERS:
        value = f"__builtin_llabs({value})" if is_absolute else f"(i64)({value})"
        return f"i64 {name} = {operand.modifiers.removesuffix('(abs)')}{value};"
    require("~" not in operand.modifiers, "modifier")
    kind, sign = _bits_type(operand.type), 1 << 8 * TYPE_BYTES[operand.type] - 1
    cleared, flipped = sign * is_absolute, sign * ("-" in operand.modifiers)
    return (
        f"{kind} {name}_bits = (({value}) & ~({kind}){cleared}u) ^ {flipped}u; "
        f"__auto_type {name} = {_as_number(f'{name}_bits', operand.type)};"
    )


def _as_number(bits: str, kind: str) -> str:
    """A sum or product of halves, made in float and rounded again, is rounded correctly."""
    if kind in INTEGERS:
        return bits
    return f"{'(float)' * (kind == 'hf')}AS({_FLOAT_TYPES[kind]}, {_bits_type(kind)}, {bits})"


def _converted(value: str, source: str, to: str) -> str:
    """The bits of the destination's type."""
    if to in FLOATS:
        # Narrowing first changes no value, and lets the C compiler use its vector conversions.
        value = f"({_bits_type(source)})({value})" if source in ("d", "uq") else value
        return f"AS({_bits_type(to)}, {_FLOAT_TYPES[to]}, {value})"
    if source in INTEGERS:
        return value
    limit = 1 << 8 * TYPE_BYTES[to] - (to in SIGNED)
    lowest = -limit if to in SIGNED else 0
    return f"SATURATED({_bits_type(to)}, {value}, {lowest}.0f, {limit}.0f, {limit - 1}u)"


def _result(form: Form) -> str:
    """One lane's bits."""
    to, first = form.operands[0].type, form.operands[1].type
    result = _OPERATIONS[form.opcode].result
    if form.opcode == "cmp":
        return result
    # Integers are moved as floats too, so these two must keep a NaN's bits.
    if form.opcode in ("mov", "sel") and to in FLOATS and to == first:
        return "a_bits" if form.opcode == "mov" else "is_chosen ? a_bits : b_bits"
    if form.opcode == "mad" and to in FLOATS:
        result = f"__builtin_fma{'f' * (to == 'f')}(b, c, a)"
    elif form.opcode == "bfn":
        rows = [row for row in range(8) if form.truth_table >> row & 1]
        terms = [["~" * (~row >> k & 1) + "abc"[k] for k in range(3)] for row in rows]
        result = " | ".join(f"({' & '.join(term)})" for term in terms) or "0"
    bits = 64 if 8 in (TYPE_BYTES[to], TYPE_BYTES[first]) else 32
    result = result.format(word=f"u{bits}", signed_word=f"i{bits}", count=bits - 1)
    return _converted(result, first, to)


def _choice(form: Form) -> str:
    """For cmp and sel. A selection by a condition is a minimum or maximum, which avoids a NaN."""
    if not form.condition:
        return "BIT(predicate, lane)"
    avoids_nan = form.opcode == "sel" and form.operands[1].type in FLOATS
    return f"(a {_CONDITIONS[form.condition]} b){' | (b != b)' * avoids_nan}"


def _stored(operand: Operand, width: int, at: str, values: str) -> str:
    """Writes the lanes of `mask`. `at` is the operand's offset in the registers."""
    kind = f"u{8 * TYPE_BYTES[operand.type]}"
    word, place = kind, "0"
    if wider := _word(operand):
        word, place = wider, f"8 * (int)(at % sizeof({wider}))"
    elif operand.stride > 1:
        return f"EACH_OF(mask) AT({kind}, {at})[lane * {operand.stride}] = {values}[lane];"
    blend = f"to[lane] ^= (to[lane] ^ ({word})({kind}){values}[lane] << place) & field"
    return (
        f"{{ int at = {at}, place = {place}; {word} *to = AT({word}, at & -sizeof({word})), "
        f"field = ({word})({kind})-1 << place;\n"
        f"if (mask == {2**width - 1}u) EACH({width}) {blend};\n"
        f"else EACH({width}) {blend} & -({word})BIT(mask, lane); }}"
    )


def _noted(operand: Operand, width: int, at: str, holds: str) -> str:
    """Notes what a write has left in each slot of the accumulators."""
    nbytes = ((width - 1) * operand.stride + 1) * TYPE_BYTES[operand.type]
    return f"__builtin_memset(slot_holds(t, {at}), {holds}, {ceil_div(nbytes, _SLOT_BYTES)});"


def _check(form: Form) -> None:
    require(form.opcode in _OPERATIONS, "opcode")
    operation, (destination, *sources) = _OPERATIONS[form.opcode], form.operands
    require(len(sources) == operation.sources and sources[0].type in operation.types, "sources")
    require(all(source.place != "null" for source in sources), "null source")
    is_writable = destination.place in ("null", "register", "accumulator", "cr0")
    require(is_writable and not destination.modifiers, "destination")
    require(destination.stride or form.width == 1 or destination.place == "null", "destination")
    types = {operand.type for operand in (sources if form.opcode == "cmp" else form.operands)}
    require(form.opcode == "mov" or len(types) == 1 or types <= INTEGERS, "mixed types")
    is_conversion = destination.type in FLOATS and sources[0].type in INTEGERS
    require(form.opcode == "cmp" or not (is_conversion and sources[0].modifiers), "modifier")
    conditions = ("eo",) if form.opcode == "math.invm" else ("", *_CONDITIONS)
    require(form.condition in conditions and (form.condition or form.opcode != "cmp"), "condition")
    compares = form.opcode in ("cmp", "sel") and form.condition
    require(not compares or "uq" not in types, "comparison of unsigned 64-bit integers")
    require(form.opcode != "sel" or bool(form.condition) != bool(form.predicate), "kind of sel")


def _division_step(form: Form, sources: str) -> list[str]:
    names = "abc"[: len(form.operands) - 1]
    copies = " ".join(f"values[{k}][lane] = {name};" for k, name in enumerate(names))
    accumulators = ", ".join(str(operand.macro_accumulator) for operand in form.operands)
    negated = ", ".join(str(int("-" in source.modifiers)) for source in form.operands[1:])
    facts = f"{int(form.opcode != 'madm')}, {form.width}, {int(form.operands[0].type == 'df')}"
    return [
        f"double values[3][MOST_LANES]; EACH({form.width}) {{ {sources} {copies} }}",
        f"DivisionStep step = {{{facts}, {{{accumulators}}}, {{{negated}}}}};",
        "holds = xe_divide(t, in, mask, step, values);",
    ]


def _preconditions(form: Form) -> list[str]:
    lines = [
        f"check_accumulator(t, in, in->operands[{number}], {TYPE_BYTES[source.type]});"
        for number, source in enumerate(form.operands)
        if number and source.place == "accumulator"
    ]
    if form.opcode in ("macl", "mach", "mach.acc"):
        lines.append("check_accumulator(t, in, ACCUMULATORS, 4 | HOLDS_PRODUCT);")
    types = [operand.type for operand in form.operands]
    only_moves = form.opcode in ("mov", "sel") and types[0] == types[1] and not form.condition
    if types[1] in FLOATS and not only_moves:
        lines.append("check_subnormals_are_kept(t, in);")
    return lines


def _writes(form: Form) -> list[str]:
    """Of `results`, `extras`, `products` and `holds`, once every source has been read."""
    destination, width, lines = form.operands[0], form.width, list[str]()
    acc0 = Operand("accumulator", "ud", 1)
    if _OPERATIONS[form.opcode].to_acc0:
        lines += (
            _stored(acc0, width, "ACCUMULATORS", "extras"),
            _noted(acc0, width, "ACCUMULATORS", "4"),
        )
    elif form.opcode in ("macl", "mach"):  # what these leave there is not modelled
        lines.append(_noted(acc0, width, "ACCUMULATORS", "0"))
    if destination.place != "null":
        lines.append(_stored(destination, width, "in->operands[0]", "results"))
    if _keeps_product(form):
        first = "(in->operands[0] - ACCUMULATORS) / 4"
        lines.append(f"__builtin_memcpy(t->products + {first}, products, sizeof products);")
    if destination.place == "cr0":
        lines.append("xe_follow_cr0(t, in);")
    if destination.place == "accumulator":
        holds = f"{TYPE_BYTES[destination.type]}{' | HOLDS_PRODUCT' * _keeps_product(form)}"
        lines.append(_noted(destination, width, "in->operands[0]", holds))
    if form.condition and form.opcode != "sel":
        lines.append("set_flags(t, in->condition_bit, mask, holds);")
    return lines


def _keeps_product(form: Form) -> bool:
    destination = form.operands[0]
    return (
        form.opcode == "mul" and destination.place == "accumulator" and destination.type in _DWORDS
    )


def _arithmetic(form: Form) -> list[str]:
    _check(form)
    to, width = form.operands[0].type, form.width
    sources = " ".join(
        _source(source, number) for number, source in enumerate(form.operands) if number
    )
    lines = [
        *_preconditions(form),
        f"{_bits_type(to)} results[{width}]; u32 holds = 0, extras[{width}];",
    ]
    if form.opcode in ("math.invm", "madm"):
        lines, sources = lines + _division_step(form, sources), ""

    steps = [sources]
    if form.opcode in ("cmp", "sel"):
        steps.append(f"int is_chosen = {_choice(form)};")
    steps.append(f"results[lane] = {_result(form)};")
    if extra := _OPERATIONS[form.opcode].to_acc0:
        steps.append(f"extras[lane] = {extra};")
    if _keeps_product(form):
        lines.append(f"i64 products[{width}];")
        steps.append("products[lane] = a * b;")
    if form.opcode == "cmp":
        steps.append("holds |= (u32)is_chosen << lane;")
    lines.append(f"EACH({width}) {{ {' '.join(steps)} }}")

    if form.opcode == "math.inv":
        lines.append(f"xe_invert((float *)results, {width});")
    # Any other condition compares the result with zero, after it has taken the destination's type.
    if form.condition and form.opcode not in ("cmp", "sel", "math.invm"):
        test = f"{_as_number('results[lane]', to)} {_CONDITIONS[form.condition]} 0"
        lines.append(f"EACH({width}) holds |= (u32)({test}) << lane;")
    return ["if (mask) {", *lines, *_writes(form), "}", "NEXT;"]


def _is_padding(form: Form) -> bool:
    """The compiler spaces out some instructions by an `add` from nowhere to nowhere."""
    places = [operand.place for operand in form.operands]
    return (form.opcode, places, form.condition) == ("add", ["null", "null", "immediate"], "")


def handler_body(form: Form) -> str:
    """Raises for a form that is not modelled."""
    predicate = {"": "~0u", "set": "{0}", "clear": "~{0}"}[form.predicate]
    active = "t->active >> in->first_lane" if form.is_masked else "~0u"
    # A predicate chooses between the sources of sel, and for any other opcode turns lanes off.
    mask = f"{active} & {2**form.width - 1}u{' & predicate' * (form.opcode != 'sel')}"
    lines = [f"u32 predicate = {predicate.format('flags(t, in->predicate_bit)')}, mask = {mask};"]
    if form.opcode in _CONTROL:
        lines.append(_CONTROL[form.opcode])
    elif message := form.message:
        numbers = ", ".join(str(int(number)) for number in (form.width, *message[2:]))
        lines.append(
            f"static const Message message = {{{message.action}, {message.space}, {numbers}}};"
        )
        lines.append("if (mask) xe_send(t, in, mask, &message); NEXT;")
    elif _is_padding(form):
        lines.append("NEXT;")
    else:
        lines += _arithmetic(form)
    return "\n".join(lines)
