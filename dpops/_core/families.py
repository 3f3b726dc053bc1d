"""Turn what an Intel GPU's driver reports into the facts that plans need."""

from dpops._core.device import Device
from dpops._core.tuning import PROFILES

# Every family since Xe2 has this many vector engines in a core, so a newer one probably does too.
_ENGINES_PER_CORE = 8
# No GPU's last-level cache is smaller than this, though Intel's driver can report 1024 bytes.
_LEAST_CACHE_BYTES = 512 << 10


def as_intel_gpu(reported: Device, device_id: int) -> Device:
    """Find the family, count Xe cores rather than vector engines, and correct the cache size."""
    family, engines, cache_per_core = "gpu", _ENGINES_PER_CORE, 0
    for name, profile in PROFILES.items():
        facts = {fact: entry["value"] for fact, entry in profile.get("facts", {}).items()}
        if f"{device_id:04x}".startswith(tuple(facts.get("device_ids", ()))):
            family, engines = name, facts["engines_per_core"]
            cache_per_core = facts["cache_bytes_per_core"]
    cores = max(1, reported.compute_units // engines)
    is_plausible = reported.cache_bytes >= _LEAST_CACHE_BYTES
    cache_bytes = reported.cache_bytes if is_plausible else cores * cache_per_core
    return reported._replace(family=family, compute_units=cores, cache_bytes=cache_bytes)


def needing_registers(family: str) -> list[str]:
    """The kernels that spill on this family, yet too little for its driver to add registers."""
    names: list[str] = PROFILES[family].get("facts", {}).get("need_registers", {}).get("value", [])
    return names
