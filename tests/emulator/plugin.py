"""A pytest plugin that runs the GPU rows of tests/exact on the emulator.

The arrays stay on the CPU device, whose memory the host can address.
"""

from functools import cache
from operator import add

import pytest

from bench.standin import lifting
from dpops._core.layout import ceil_div
from dpops._core.plan import MAILBOX_BYTES, SPARE_WORD
from dpops._core.target import target_for
from dpops._sycl.compat import address_of
from dpops._sycl.executor import SyclExecutor
from dpops._sycl.queues import executor_for
from tests.emulator.machine import Program

# A byte's history takes 32 more, so larger allocations are checked only for bounds and alignment.
WATCHED_BYTES = 32 << 20
LARGE_GPU = {"compute_units": 132, "cache_bytes": 50 << 20}


@cache
def program(kernel):
    entry = lifting.entry(kernel, "void @entry(ptr %block)")
    return Program(kernel.name, lifting.body(kernel), entry)


def submit(executor, launches, memories, addresses, held_bytes):
    executor.wait()
    owners = [getattr(own, "usm_data", own) for own in memories[:-1] if own is not None]
    spans = {(address_of(own), own.nbytes, own.nbytes <= WATCHED_BYTES) for own in owners}
    # Past its answer, the mailbox takes the writes that nobody wants.
    answer, rest = addresses[-1], addresses[-1] + SPARE_WORD
    spans |= {(answer, SPARE_WORD, True), (rest, MAILBOX_BYTES - SPARE_WORD, False)}
    for kernel, items, group_size, slots, offsets, scalars in launches:
        pointers = map(add, map(addresses.__getitem__, slots), offsets)
        block = kernel.packing.block_format.pack(*pointers, scalars)
        program(kernel).launch(block, ceil_div(items, group_size), group_size, sorted(spans))


@pytest.fixture(scope="session", autouse=True)
def emulated(queue):
    executor = executor_for(queue)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SyclExecutor, "submit", submit)
        patch.setattr(executor, "target", target_for(executor.target.device._replace(**LARGE_GPU)))
        yield


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        return hasattr(item, "callspec") and item.callspec.params.get("ops", "").startswith("gpu")

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)
