"""The SPIR-V built-ins that the kernels call, in LLVM IR for NVPTX."""

_REGISTERS = """
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()

define i64 @_Z32__spirv_BuiltInLocalInvocationIdi(i32 %axis) {
  %item = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %wide = zext i32 %item to i64
  ret i64 %wide
}
define i64 @_Z26__spirv_BuiltInWorkgroupIdi(i32 %axis) {
  %group = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %wide = zext i32 %group to i64
  ret i64 %wide
}
define i64 @_Z28__spirv_BuiltInWorkgroupSizei(i32 %axis) {
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %wide = zext i32 %size to i64
  ret i64 %wide
}
define i64 @_Z33__spirv_BuiltInGlobalInvocationIdi(i32 %axis) {
  %item = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %group = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %first = mul i32 %group, %size
  %id = add i32 %first, %item
  %wide = zext i32 %id to i64
  ret i64 %wide
}
define void @_Z22__spirv_ControlBarrieriii(i32 %a, i32 %b, i32 %c) convergent {
  call void @llvm.nvvm.barrier0()
  ret void
}
define i32 @_Z16__spirv_BitCounti(i32 %bits) {
  %count = call i32 @llvm.ctpop.i32(i32 %bits)
  ret i32 %count
}
define i32 @_Z15__spirv_ocl_ctzi(i32 %bits) {
  %count = call i32 @llvm.cttz.i32(i32 %bits, i1 false)
  ret i32 %count
}
define i64 @_Z15__spirv_ocl_clzl(i64 %bits) {
  %count = call i64 @llvm.ctlz.i64(i64 %bits, i1 false)
  ret i64 %count
}
define i32 @_Z15__spirv_ocl_clzi(i32 %bits) {
  %count = call i32 @llvm.ctlz.i32(i32 %bits, i1 false)
  ret i32 %count
}
define float @_Z16__spirv_ocl_rintf(float %value) {
  %whole = call float @llvm.rint.f32(float %value)
  ret float %whole
}
define i32 @_Z29__spirv_AtomicCompareExchangePU3AS3iiiiii(
    ptr addrspace(3) %at, i32 %scope, i32 %equal, i32 %unequal, i32 %value, i32 %expected) {
  %both = cmpxchg ptr addrspace(3) %at, i32 %expected, i32 %value
      syncscope("block") monotonic monotonic
  %old = extractvalue {i32, i1} %both, 0
  ret i32 %old
}
declare void @llvm.nvvm.barrier0()
declare i32 @llvm.ctpop.i32(i32)
declare i32 @llvm.cttz.i32(i32, i1)
declare i64 @llvm.ctlz.i64(i64, i1)
declare i32 @llvm.ctlz.i32(i32, i1)
declare i32 @llvm.nvvm.shfl.sync.idx.i32(i32, i32, i32, i32)
declare float @llvm.rint.f32(float)
declare i32 @llvm.nvvm.shfl.sync.up.i32(i32, i32, i32, i32)
"""


def _atomic(name: str, operation: str, kind: str, code: str, space: int) -> str:
    symbol = f"_Z{len(name) + 8}__spirv_{name}PU3AS{space}{code}ii{code}"
    scope = "block" if space == 3 else "device"
    pointer = f"ptr addrspace({space}) %at"
    return f"""
define {kind} @{symbol}({pointer}, i32 %scope, i32 %order, {kind} %value) {{
  %old = atomicrmw {operation} {pointer}, {kind} %value syncscope("{scope}") monotonic
  ret {kind} %old
}}"""


def _sub_group_add(kind: str, code: str) -> str:
    """A sub-group is a warp. Operation 0 is its sum, and 1 its inclusive scan."""
    steps = "".join(
        f"""
  %below{step} = call {kind} @from_below_{kind}({kind} %sum{step}, i32 {1 << step})
  %has{step} = icmp uge i32 %lane, {1 << step}
  %term{step} = select i1 %has{step}, {kind} %below{step}, {kind} 0
  %sum{step + 1} = add {kind} %sum{step}, %term{step}"""
        for step in range(5)
    )
    return f"""
define {kind} @_Z17__spirv_GroupIAddii{code}(i32 %scope, i32 %operation, {kind} %sum0) convergent {{
  %lane = call i32 @_Z40__spirv_BuiltInSubgroupLocalInvocationIdv(){steps}
  %scans = icmp eq i32 %operation, 1
  br i1 %scans, label %scan, label %sum
scan:
  ret {kind} %sum5
sum:
  %total = call {kind} @from_last_{kind}({kind} %sum5, i32 31)
  ret {kind} %total
}}"""


def _shuffles(name: str, mode: str, clamp: int) -> str:
    return f"""
define i32 @{name}_i32(i32 %value, i32 %lane) convergent {{
  %moved = call i32 @llvm.nvvm.shfl.sync.{mode}.i32(i32 -1, i32 %value, i32 %lane, i32 {clamp})
  ret i32 %moved
}}
define i64 @{name}_i64(i64 %value, i32 %lane) convergent {{
  %halves = bitcast i64 %value to <2 x i32>
  %low = extractelement <2 x i32> %halves, i32 0
  %high = extractelement <2 x i32> %halves, i32 1
  %moved_low = call i32 @{name}_i32(i32 %low, i32 %lane)
  %moved_high = call i32 @{name}_i32(i32 %high, i32 %lane)
  %half = insertelement <2 x i32> poison, i32 %moved_low, i32 0
  %both = insertelement <2 x i32> %half, i32 %moved_high, i32 1
  %moved = bitcast <2 x i32> %both to i64
  ret i64 %moved
}}"""


def _sub_group_facts(group_size: int) -> str:
    facts = {
        "SubgroupId": "lshr i32 %item, 5",
        "SubgroupLocalInvocationId": "and i32 %item, 31",
        "SubgroupSize": "add i32 0, 32",
        "NumSubgroups": f"add i32 0, {group_size // 32}",
    }
    return "".join(
        f"""
define i32 @_Z{len(name) + 15}__spirv_BuiltIn{name}v() {{
  %item = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %fact = {instruction}
  ret i32 %fact
}}"""
        for name, instruction in facts.items()
    )


def builtins(group_size: int) -> str:
    parts = [_REGISTERS, _sub_group_facts(group_size)]
    parts += (_shuffles("from_below", "up", 0), _shuffles("from_last", "idx", 31))
    for name, operation in (("AtomicSMax", "max"), ("AtomicOr", "or")):
        parts += (_atomic(name, operation, "i32", "i", space) for space in (1, 3))
    for kind, code in (("i32", "i"), ("i64", "l")):
        parts.append(_sub_group_add(kind, code))
        parts += (_atomic("AtomicIAdd", "add", kind, code, space) for space in (1, 3))
    for kind, code in (("float", "f"), ("double", "d")):
        parts += (_atomic("AtomicFAddEXT", "fadd", kind, code, space) for space in (1, 3))
    return "\n".join(parts)
