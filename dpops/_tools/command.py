"""Check dpops on a device against NumPy, tune it there, or run a program with dpnp patched."""

import argparse
import os
import platform
import sys
from functools import partial
from pathlib import Path

import dpctl
import dpnp
import numpy as np

import dpops
from dpops._core import tuning_file
from dpops._core.target import profile_name
from dpops._sycl.devices import describe, queue_for
from dpops._sycl.queues import executor_for
from dpops._tools import run
from dpops._tools.self_check import self_check
from dpops._tools.tune import WrongResultError, tune

_DEVICE_HELP = "a SYCL filter such as gpu or opencl:cpu"


def _writable(text: str) -> Path:
    path = Path(text).expanduser()
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"a file cannot be written at {path}")
    return path


def _duration(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and float(text)):
        raise argparse.ArgumentTypeError(f"it must be a positive number, got {text}")
    return float(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m dpops", description=__doc__)
    parser.add_argument("--device", help=_DEVICE_HELP)
    parser.add_argument("--quick", action="store_true", help="check a few kernels, not all")
    commands = parser.add_subparsers(dest="command")
    runner = commands.add_parser("run", usage=run.USAGE, help="run a program with dpnp patched")
    run.add_arguments(runner)
    runner.set_defaults(start=partial(run.run, runner))
    tuner = commands.add_parser("tune", help="write a tuning file for the device")
    tuner.add_argument("--device", default=argparse.SUPPRESS, help=_DEVICE_HELP)
    tuner.add_argument(
        "--output", type=_writable, default="dpops-tuning.json", help="the file (%(default)s)"
    )
    tuner.add_argument(
        "--seconds", type=_duration, default=280, help="about the longest to take (%(default)s)"
    )
    return parser


def _print_machine() -> None:
    versions = (f"{module.__name__} {module.__version__}" for module in (dpops, dpnp, dpctl, np))
    print(*versions, f"Python {platform.python_version()}", platform.platform(), sep=", ")
    for device in dpctl.get_devices():
        print(f"  {device.filter_string}: {device.name.strip()}, driver {device.driver_version}")


def _print_device(queue: dpctl.SyclQueue) -> None:
    device = describe(queue.sycl_device)
    print(
        f"Using {queue.sycl_device.filter_string} with the {profile_name(device)} profile: "
        f"{device.compute_units} cores, {device.cache_bytes / 2**20:.3g} MiB of cache, "
        f"arrays of up to {device.largest_bytes / 2**30:.3g} GiB"
        + "".join(f", no {aspect}" for aspect in sorted(device.lacks)),
        end=".\n\n",
        flush=True,
    )


def main() -> int:
    options = _parser().parse_args()
    if options.command == "run":
        return int(options.start(options))
    _print_machine()
    try:
        queue = queue_for(options.device)
        if not options.command:
            executor_for(queue)  # This reads the tuning file, so a bad one is reported here.
    except (
        RuntimeError,
        ValueError,
        dpctl.SyclQueueCreationError,
        dpctl.SyclDeviceCreationError,
    ) as error:
        print(f"dpops: {error}", file=sys.stderr)
        return 2
    if not options.command and os.environ.get(tuning_file.VARIABLE):
        print(f"{tuning_file.VARIABLE} is {os.environ[tuning_file.VARIABLE]}.")
    _print_device(queue)
    try:
        if options.command:
            return tune(queue, options.output, options.seconds)
        return self_check(queue, options.quick)
    except WrongResultError as error:
        print(f"{error}\nPlease report this output as a bug.")
        return 1
    except KeyboardInterrupt:
        return 130
