"""A pytest plugin under which what would fault on a GPU crashes on the CPU device too.

Memory lies against a page that cannot be touched, at its start and at its end in turn. Each load
and store that claims an alignment gets its address's low bits added far above all memory.
"""

import ctypes
import itertools
import mmap
import weakref
from array import array

import pytest

from dpops._core.layout import round_up
from dpops._sycl import compat, devices
from dpops._sycl.byte_range import ByteRange
from dpops._sycl.pool import MEMORY_TYPES, Pool

# From the SPIR-V specification.
TYPE_INT, TYPE_POINTER, CONSTANT, FUNCTION, LOAD, STORE = 21, 32, 43, 54, 61, 62
TO_INTEGER, TO_POINTER, ADD, SHIFT_LEFT, AND = 117, 120, 128, 196, 199
ALIGNED, GLOBAL, BOUND = 2, 5, 3
# Instructions whose first two operands are a pointer's type and its id.
POINTER_MAKERS = {55, 61, 65, 66, 67, 70, 120, 124, 169, 245}
FAR_BITS = 50


def instructions(words):
    at = 5
    while at < len(words):
        yield words[at] & 0xFFFF, words[at + 1 : at + (words[at] >> 16)].tolist()
        at += words[at] >> 16


def strict(spirv):
    words = array("I", spirv)
    listed, out = [*instructions(words)], words[:5]
    wide = next(own[0] for code, own in listed if code == TYPE_INT and own[1] == 64)
    kinds = {own[0] for code, own in listed if code == TYPE_POINTER and own[1] == GLOBAL}
    pointers = {
        own[1]: own[0] for code, own in listed if code in POINTER_MAKERS and own[0] in kinds
    }

    def emit(code, *operands):
        out.extend([len(operands) + 1 << 16 | code, *operands])

    def value(code, kind, *operands):
        out[BOUND] += 1
        emit(code, kind, out[BOUND] - 1, *operands)
        return out[BOUND] - 1

    constants = {}
    for code, own in listed:
        if code == FUNCTION and not constants:
            constants = {n: value(CONSTANT, wide, n, 0) for n in (1, 3, 7, 15, FAR_BITS)}
        at = {LOAD: 2, STORE: 0}.get(code)
        if at is not None and own[at] in pointers and own[-2] & ALIGNED and own[-1] > 1:
            address = value(TO_INTEGER, wide, own[at])
            low_bits = value(AND, wide, address, constants[min(own[-1], 16) - 1])
            far = value(SHIFT_LEFT, wide, low_bits, constants[FAR_BITS])
            own[at] = value(TO_POINTER, pointers[own[at]], value(ADD, wide, address, far))
        emit(code, *own)
    return out.tobytes()


protect, turns = ctypes.CDLL(None).mprotect, itertools.count()
protect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


def allow(fences, access):
    for fence in fences:
        assert protect(fence, mmap.PAGESIZE, access) == 0


class Fenced(ByteRange):
    def __init__(self, nbytes, usm_type, queue):
        page, room = mmap.PAGESIZE, round_up(nbytes, mmap.PAGESIZE)
        block = MEMORY_TYPES[usm_type](room + 3 * page, queue=queue)
        first = round_up(compat.address_of(block), page) + page
        lead = room - round_up(nbytes, 16) if next(turns) % 2 else 0
        super().__init__(block, first + lead, nbytes, queue)
        fences = (first - page, first + room)
        allow(fences, 0)
        weakref.finalize(self, allow, fences, mmap.PROT_READ | mmap.PROT_WRITE)


def fenced(nbytes, usm_type, queue):
    return MEMORY_TYPES[usm_type](Fenced(nbytes, usm_type, queue))


@pytest.fixture(scope="session", autouse=True)
def strict_memory():
    def upload(mirror, raw_bytes):
        memory = fenced(raw_bytes.size, "device", mirror.queue)
        memory.copy_from_host(raw_bytes.copy())
        return compat.tensor.usm_ndarray(raw_bytes.shape, "u1", buffer=memory)

    build = devices.build_bundle
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            devices, "build_bundle", lambda own, code, flags: build(own, strict(code), flags)
        )
        patch.setattr(Pool, "allocate", lambda pool, *arguments: fenced(*arguments[:3]))
        patch.setattr("tests.support.mirrors.SyclMirror.upload", upload)
        yield
