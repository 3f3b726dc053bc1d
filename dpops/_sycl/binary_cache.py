"""Native binaries of kernels, kept on disk because the CPU runtime builds anew in each process.

The files are executable code, so one is used only if nobody but this user could have written it.
The cache is never needed: whatever goes wrong with it, the caller just builds the kernel.
"""

import hashlib
import os
import platform
import re
import stat
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

VARIABLE = "DPOPS_CACHE_DIR"
MOST_BYTES = 256 << 20
# Only files with this suffix are ever deleted, as the folder may hold others.
_SUFFIX = ".dpops-kernel"
_DIGEST_BYTES = hashlib.sha256().digest_size


def folder() -> Path | None:
    """Return where binaries are kept, or None if the cache is turned off."""
    path = os.environ.get(VARIABLE, platformdirs.user_cache_dir("dpops", appauthor=False))
    return Path(os.path.expanduser(path), "kernels") if path else None


@cache
def _processor() -> str:
    """The device's name is not enough, as virtual machines give many processors the same one."""
    if os.name == "nt":
        return platform.processor()
    first_core = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    return " ".join(re.findall(r"(?m)^(?:vendor_id|cpu family|model|flags)\s*:.*", first_core))


def key_for(spirv: bytes, options: str, driver: str) -> str:
    """The runtime's CL_CONFIG variables count too, because some change the code that it makes."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith("CL_CONFIG_"))
    return hashlib.sha256(
        spirv + repr((options, driver, _processor(), settings)).encode()
    ).hexdigest()


def _is_private(status: os.stat_result) -> bool:
    """Windows has no such bits. A user's cache folder is private there by default."""
    return os.name == "nt" or (
        status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    )


def _digest(key: str, binary: bytes) -> bytes:
    """This covers the key, so that a file which was renamed to another kernel's is refused too."""
    return hashlib.sha256(key.encode() + binary).digest()


def read(folder: Path, key: str) -> bytes | None:
    path = folder / f"{key}{_SUFFIX}"
    with suppress(OSError):
        if _is_private(folder.stat()) and path.is_file():
            with path.open("rb") as file:
                is_private = _is_private(os.fstat(file.fileno()))
                digest, binary = file.read(_DIGEST_BYTES), file.read(MOST_BYTES)
            if is_private and digest == _digest(key, binary):
                with suppress(OSError):
                    os.utime(path)  # The files that were used longest ago are deleted first.
                return binary
    return None


def _prune(folder: Path) -> None:
    files = []
    for path in folder.glob(f"*{_SUFFIX}"):
        with suppress(OSError):  # Another process may be pruning too.
            status = path.stat()
            files.append((status.st_mtime, status.st_size, path))
    total_bytes = 0
    for _, nbytes, path in sorted(files, reverse=True):
        total_bytes += nbytes
        if total_bytes > MOST_BYTES:
            with suppress(OSError):
                path.unlink()


def write(folder: Path, key: str, binary: bytes) -> None:
    """The file appears whole or not at all, so processes may write and read it at once."""
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if _is_private(folder.stat()):
            handle, temporary = tempfile.mkstemp(_SUFFIX, dir=folder)
            try:
                with open(handle, "wb") as file:
                    file.write(_digest(key, binary) + binary)
                os.replace(temporary, folder / f"{key}{_SUFFIX}")
            finally:
                Path(temporary).unlink(missing_ok=True)
            _prune(folder)
