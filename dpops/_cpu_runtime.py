"""Make the OpenCL CPU runtime that is installed in this Python environment visible to SYCL."""

import importlib.util
import os
from pathlib import Path

NO_DEVICE_ADVICE = (
    "no SYCL device was found. For the CPU, install intel-opencl-rt with pip or conda, and import "
    "dpops before the first dpnp array is made. For an Intel GPU, install its compute runtime "
    "(intel-opencl-icd and Level Zero). If ONEAPI_DEVICE_SELECTOR, OCL_ICD_FILENAMES or "
    "OCL_ICD_VENDORS is set, check that it names a device you have"
)


def expose_cpu_runtime() -> None:
    """Name the runtime in OCL_ICD_FILENAMES, as the intel-opencl-rt wheel registers a dummy path.

    OpenCL's loader reads that variable at the first device query. It still finds the system's
    drivers too.
    """
    dpctl = importlib.util.find_spec("dpctl")
    if not (dpctl and dpctl.origin) or {"OCL_ICD_FILENAMES", "OCL_ICD_VENDORS"} & os.environ.keys():
        return
    # dpctl.origin is PREFIX/lib/python3.x/site-packages/dpctl/__init__.py.
    runtime = Path(os.path.normpath(f"{dpctl.origin}/../../../../../lib/libintelocl.so"))
    if runtime.exists():
        os.environ["OCL_ICD_FILENAMES"] = str(runtime)
