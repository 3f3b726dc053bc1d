"""Rewrite the constructs that LLVM's optimiser makes and SPIR-V 1.0 does not allow."""

import re

from llvmlite import binding as llvm

_ALLOCA = re.compile(r"(?m)^  %\S+ = alloca .*\n")
_ENTRY = re.compile(r"(?m)^define .*\n.*:\n")
_VECTOR_SELECT = re.compile(r"(?m)^  (%\S+) = select i1 (\S+), <(\d+) x ")


def _named(module: llvm.ModuleRef, name: str) -> str:
    """Give every value this name, to which LLVM adds a unique suffix, and return the IR.

    With an empty name LLVM numbers the values. Numbered values must stay in order, so that text
    cannot be edited.
    """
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
    """Move each `alloca` to the entry block, and give each vector `select` a condition per lane."""
    text = _VECTOR_SELECT.sub(_splat_condition, _named(module, "value"))
    variables = "".join(_ALLOCA.findall(text))
    text = _ENTRY.sub(lambda entry: entry[0] + variables, _ALLOCA.sub("", text))
    return _named(llvm.parse_assembly(text, llvm.create_context()), "")
