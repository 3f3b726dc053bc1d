"""A digest of the kernels' source, by which a test finds stale modules without the toolchain.

It covers the syntax tree, so a change of comments, docstrings or formatting needs no build.
"""

import ast
import hashlib
from pathlib import Path
from typing import Any


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _as_lists(node: Any) -> Any:
    """Empty fields are left out, because each version of Python adds some."""
    if isinstance(node, list):
        return [_as_lists(member) for member in node if not _is_docstring(member)]
    if not isinstance(node, ast.AST):
        return node
    fields = [(name, _as_lists(value)) for name, value in ast.iter_fields(node)]
    return [type(node).__name__, *sorted(pair for pair in fields if pair[1] not in (None, []))]


def digest_of(*sources: str) -> str:
    trees = [_as_lists(ast.parse(source)) for source in sources]
    return hashlib.sha256(ascii(trees).encode()).hexdigest()


def source_digest() -> str:
    paths = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    return digest_of(*[path.read_text("utf-8") for path in paths])
