"""Rewrite a kernel's LLVM IR so that it calls groups.c, and what is undefined comes out wrong."""

import re

READ, WRITE, ATOMIC, RAISE = range(4)
TYPE = r"(?P<type><\d+ x \w+>|ptr addrspace\(1\)|\w+)"
POINTER = r"(?P<pointer>ptr addrspace\((?P<space>[13])\) .+?)"
ALIGNMENT = r", align (?P<alignment>\d+)"
CALL = r"(?P<result>%\S+ = )?call (?P<type>\w+) @_Z\d+__spirv_"
IDS = {
    "LocalInvocationId": "item_id",
    "WorkgroupId": "group_id",
    "WorkgroupSize": "item_count",
    "GlobalInvocationId": "global_id",
}
INSTRUCTIONS = {"BitCount": "ctpop", "ocl_ctz": "cttz", "ocl_rint": "rint"}
ATOMICS = {"IAdd": "add", "FAddEXT": "fadd", "SMax": "max"}
DECLARATIONS = """
declare void @watch(ptr, i64, i32, i32, i32, ptr, i32)
declare void @declare_local(ptr addrspace(3), i64)
declare void @barrier(i32, i32)
declare i64 @group_add(i32, i64, i32)
""" + "".join(f"declare i64 @{name}(i32)\n" for name in IDS.values())


def size_of(kind):
    return f"i64 ptrtoint (ptr getelementptr ({kind}, ptr null, i32 1) to i64)"


def watch(found, kind, line):
    alignment = (
        found.groupdict().get("alignment") or int(found["type"] in ("i64", "double")) * 4 + 4
    )
    return (
        f"%at.{line} = addrspacecast {found['pointer']} to ptr\n"
        f"call void @watch(ptr %at.{line}, {size_of(found['type'])}, i32 {alignment}, "
        f"i32 {found['space']}, i32 {kind}, ptr %stored, i32 {line})\n"
    )


def load(found, line):
    return watch(found, READ, line) + found.string


def store(found, line):
    value = f"store {found['type']} {found['value']}, ptr %stored\n"
    return value + watch(found, WRITE, line) + found.string


def fill(found, line):
    return (
        f"%at.{line} = addrspacecast {found['pointer']} to ptr\n"
        f"call void @watch(ptr %at.{line}, {found['size']}, i32 1, "
        f"i32 {found['space']}, i32 {WRITE}, ptr null, i32 {line})\n{found.string}"
    )


def atomic(found, line):
    result, operands = found["result"] or f"%old.{line} = ", found["operands"].split(", ")
    if found["name"] in ATOMICS:
        operation = f"atomicrmw {ATOMICS[found['name']]} {found['pointer']}, {operands[-1]}"
        kind = RAISE if found["name"] == "SMax" else ATOMIC
        return f"{watch(found, kind, line)}{result}{operation} monotonic"
    return (
        f"{watch(found, ATOMIC, line)}%both.{line} = cmpxchg {found['pointer']}, {operands[-1]}, "
        f"{operands[-2]} monotonic monotonic\n{result}extractvalue {{i32, i1}} %both.{line}, 0"
    )


def barrier(found, line):
    return f"call void @barrier({found['order']}, i32 {line})"


def group_add(found, line):
    kind = found["type"]
    widen, narrow = ("bitcast", "bitcast") if kind == "i64" else ("sext", "trunc")
    return (
        f"%term.{line} = {widen} {found['value']} to i64\n"
        f"%sum.{line} = call i64 @group_add({found['is_scan']}, i64 %term.{line}, i32 {line})\n"
        f"{found['result']}{narrow} i64 %sum.{line} to {kind}"
    )


def identity(found, line):
    return f"{found['result']}call i64 @{IDS[found['name']]}(i32 0)"


def instruction(found, line):
    name = INSTRUCTIONS[found["name"]]
    more = ", i1 false" * (name == "cttz")
    return f"{found['result']}call {found['type']} @llvm.{name}({found['value']}{more})"


def shift(found, line):
    """Past the width, x86 takes the count modulo that, and other machines shift all bits out."""
    kind, bits = found["type"], re.search(r"i(\d+)", found["type"])[1]
    constant = f"splat (i{bits} {{}})" if "<" in kind else "{}"
    return (
        f"%shifted.{line} = {found['operation']}\n"
        f"%fits.{line} = icmp ult {kind} {found['count']}, {constant.format(bits)}\n"
        f"{found['result']}select {kind.replace(f'i{bits}', 'i1')} %fits.{line}, "
        f"{kind} %shifted.{line}, {kind} {constant.format(-91)}"
    )


def to_integer(found, line):
    """A GPU saturates."""
    return f"{found['result']}call {found['to']} @llvm.{found['name']}.sat({found['value']})"


RULES = {
    rf"%\S+ = load (volatile )?{TYPE}, {POINTER}{ALIGNMENT}": load,
    rf"store (volatile )?{TYPE} (?P<value>.+?), {POINTER}{ALIGNMENT}": store,
    rf"call void @llvm\.memset\S+\({POINTER}, i8 \S+, (?P<size>i64 \S+),": fill,
    rf"{CALL}Atomic(?P<name>\w+?)PU\w+\({POINTER}, (?P<operands>i32 [12], .*)\)": atomic,
    rf"{CALL}ControlBarrier\w+\(.*, (?P<order>i32 \d+)\)": barrier,
    rf"{CALL}GroupIAdd\w+\(i32 2, (?P<is_scan>i32 \d), (?P<value>.+)\)": group_add,
    rf"{CALL}BuiltIn(?P<name>\w+)i\(": identity,
    rf"{CALL}(?P<name>{'|'.join(INSTRUCTIONS)})\w+\((?P<value>.+)\)": instruction,
    rf"(?P<result>%\S+ = )(?P<operation>(shl|[al]shr) {TYPE} .+, (?P<count>%\S+))$": shift,
    r"(?P<result>%\S+ = )(?P<name>fpto[su]i) (?P<value>.+) to (?P<to>.+)": to_integer,
}


def rewritten(line, number):
    for pattern, rule in RULES.items():
        if found := re.match(pattern, line):
            return rule(found, number)
    assert not re.search(r"(load|store) .*, ptr addrspace|call .*(__spirv|addrspace)", line), line
    return line


def watched(body):
    """A fault names a line of `body`."""
    text = "\n".join(
        rewritten(line.strip(), number) for number, line in enumerate(body.splitlines(), 1)
    )
    prologue = "%stored = alloca [128 x i8], align 128\n" + "".join(
        f"call void @declare_local(ptr addrspace(3) {name}, {size_of(kind)})\n"
        for name, kind in re.findall(r"(?m)^(@\S+) = .*addrspace\(3\) global (\[.*\])", text)
    )
    start = re.search(r"(?m)^define .*\{\n(\S+:.*\n)?", text).end()
    return text[:start] + prologue + text[start:] + DECLARATIONS
