"""A limit on the size of inputs, for calls that would not otherwise fail to allocate."""

from dpops._core.device import Device


def check_readable(device: Device, elements: int) -> None:
    """Refuse more elements than the device has bytes. Such a broadcast takes hours to read."""
    if elements > device.memory_bytes:
        raise MemoryError(
            f"an array of {elements:,} elements is too large to read through: "
            f"{device.name} has {device.memory_bytes:,} bytes"
        )
