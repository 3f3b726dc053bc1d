"""Time dpops beside every installed peer, each in its own process, with results checked first."""

import argparse
import importlib.metadata
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import dpnp

import dpops
from bench import report
from bench.libraries import LIBRARIES
from bench.suites import SUITE_HELP, suite_name
from bench.timing import measure
from dpops._sycl.devices import queue_for

# CI is OpenVINO's switch for telemetry.
_QUIET_PEERS = {"ORT_DISABLE_TELEMETRY": "1", "CI": "true"}
# For the suites that only some libraries can run.
_PEERS_OF = {
    "cliffs": ("numpy", "torch"),
    "views": (),
    "numpy": ("dpnp", "numpy"),
    "small-numpy": ("dpnp",),
    "programs": ("dpnp", "numpy", "torch"),
    "sorting": ("dpnp", "numpy", "torch"),
    "large-sorting": ("dpnp", "numpy", "torch"),
    "graph": ("numpy", "torch"),
    "large-graph": ("numpy", "torch"),
}


def _copy_rate(queue: Any) -> float:
    """Bytes read and written per second by the faster of two copies between warm buffers."""
    ones = dpnp.ones(1 << 27, dtype="uint8", sycl_queue=queue)
    source, to = (dpops.concat([ones]) for _ in range(2))  # in huge pages, on a CPU
    memories = to.get_array().usm_data, source.get_array().usm_data

    def own_copy() -> None:
        dpops.concat([source], out=to)
        queue.wait()

    queue.wait()
    copies = (own_copy, lambda: queue.memcpy(*memories, source.size))
    return 2 * source.size / min(measure(copy).seconds for copy in copies)


def _time_library(name: str, options: argparse.Namespace) -> dict[str, Any]:
    print(f"timing {name}", file=sys.stderr)
    environment = (
        os.environ | _QUIET_PEERS | {"BENCH_POOL": "off" if name == report.POOL_OFF else ""}
    )
    if options.device:
        environment["BENCH_DEVICE"] = options.device
    command = [
        sys.executable,
        "-m",
        "bench.worker",
        name.split(",")[0],
        options.suite,
        options.only,
    ]
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    records = {record["case"]: record for record in map(json.loads, lines)}
    failures = {case: record["notes"] for case, record in records.items() if record["notes"]}
    if name.startswith("dpops") and failures:
        sys.exit(f"{name} failed: {failures}")
    return records


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--device", help="a SYCL filter such as gpu or opencl:cpu")
    parser.add_argument("--suite", type=suite_name, default="main", help=SUITE_HELP)
    parser.add_argument("--only", default="", metavar="REGEX", help="just the matching cases")
    parser.add_argument("--peers", nargs="*", choices=LIBRARIES[1:], default=LIBRARIES[1:])
    parser.add_argument("--pool-off", action="store_true", help="also time dpops with no pool")
    parser.add_argument("--json", type=Path, help="write every figure here")
    options = parser.parse_args()

    able = _PEERS_OF.get(options.suite.partition(":")[0], LIBRARIES)
    peers = [name for name in options.peers if name in able and importlib.util.find_spec(name)]
    queue = queue_for(options.device)
    device = queue.sycl_device
    run = {
        "device": f"{device.name.strip()}, {device.max_compute_units} compute units",
        "suite": options.suite,
        "versions": {name: importlib.metadata.version(name) for name in ("dpops", *peers)},
        "copy_bytes_per_second": _copy_rate(queue),
        "libraries": {
            name: _time_library(name, options)
            for name in ("dpops", *[report.POOL_OFF] * options.pool_off, *peers)
        },
    }
    print(report.tables(run))
    if options.json:
        options.json.write_text(json.dumps(run, indent=1))


if __name__ == "__main__":
    main()
