"""Rewrites of what LLVM's optimiser makes and SPIR-V 1.0 does not allow."""

import re

from llvmlite import binding as llvm

_ALLOCA = re.compile(r"(?m)^  %\S+ = alloca .*\n")
_ENTRY = re.compile(r"(?m)^define .*\n.*:\n")
_VECTOR_SELECT = re.compile(r"(?m)^  (%\S+) = select i1 (\S+), <(\d+) x ")


def _named(module: llvm.ModuleRef, name: str) -> str:
    """LLVM tells equal names apart. With none it numbers the values, which no edit may reorder."""
    for function in module.functions:
        for block in function.blocks:
            for value in (block, *block.instructions):
                value.name = "" if str(value.type) == "void" else name
    return str(module)


def _splat_condition(select: re.Match[str]) -> str:
    result, condition, lanes = select.groups()
    mask = f"<{lanes} x i1>"
    return (
        f"  {result}.first = insertelement {mask} undef, i1 {condition}, i32 0\n"
        f"  {result}.all = shufflevector {mask} {result}.first, {mask} undef, "
        f"<{lanes} x i32> zeroinitializer\n"
        f"  {result} = select {mask} {result}.all, <{lanes} x "
    )


def made_legal(module: llvm.ModuleRef) -> str:
    """A function's variables come first, and a choice between vectors has a condition per lane."""
    text = _VECTOR_SELECT.sub(_splat_condition, _named(module, "value"))
    variables = "".join(_ALLOCA.findall(text))
    text = _ENTRY.sub(lambda entry: entry[0] + variables, _ALLOCA.sub("", text))
    return _named(llvm.parse_assembly(text, llvm.create_context()), "")
