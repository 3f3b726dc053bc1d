"""Intel's compiler and disassembler. What they make is kept in .setups/xe."""

import hashlib
import subprocess
import tempfile
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
DRIVER = ROOT / "tools" / "intel-driver"
CACHE = ROOT / ".setups" / "xe"


def _driver(*arguments: str | Path) -> bytes:
    run = subprocess.run([DRIVER, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if run.returncode:
        raise RuntimeError(f"Intel's compiler failed:\n{run.stdout.decode()}")
    return run.stdout


@cache
def _version() -> bytes:
    """The first use also installs the compiler, and prints its progress."""
    return subprocess.check_output([DRIVER, "version"])


def disassembled(source: Path, options: str, product: str) -> Path:
    """A folder with a file for each section of the binary. The source is SPIR-V or OpenCL C."""
    digest = hashlib.sha256(source.read_bytes() + options.encode() + _version()).hexdigest()
    folder = CACHE / product / f"{source.stem}-{digest[:12]}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as work:
            given = ["-spirv_input"] * (source.suffix == ".spv") + ["-options", options]
            _driver(
                "ocloc", "compile", "-device", product, "-out_dir", work, "-file", source, *given
            )
            (binary,) = Path(work).glob("*.bin")
            _driver("ocloc", "disasm", "-device", product, "-file", binary, "-dump", f"{work}/out")
            if not folder.exists():  # another process may have made it meanwhile
                Path(work, "out").rename(folder)
    return folder
