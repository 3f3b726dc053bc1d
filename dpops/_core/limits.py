"""The limit on work that no allocation bounds."""

from dpops._core.device import Device


def check_readable(device: Device, elements: int) -> None:
    """Only a broadcast has more elements than the device has bytes, and reading it takes hours."""
    if elements > device.memory_bytes:
        raise MemoryError(
            f"an array of {elements:,} elements is too large to read through: "
            f"{device.name} has {device.memory_bytes:,} bytes"
        )
