"""What a whole build records, so that a test can tell stale modules without the toolchain."""

import hashlib
from pathlib import Path


def source_digest() -> str:
    root = Path(__file__).parents[1]
    paths = sorted(root.rglob("*.py"), key=Path.as_posix)
    return hashlib.sha256("".join(path.read_text("utf-8") for path in paths).encode()).hexdigest()
