"""A handle for USM memory that is known only by its address."""

from typing import Any


class ByteRange:
    """dpctl makes a memory object from this, which then keeps `owner` alive."""

    def __init__(self, owner: Any, address: int, nbytes: int, queue_or_context: Any) -> None:
        self.owner, self.nbytes = owner, nbytes
        self._pointer = address  # dpctl's memory objects have this name for it
        self.__sycl_usm_array_interface__ = {
            "data": (address, False),
            "shape": (nbytes,),
            "strides": None,
            "typestr": "|u1",
            "version": 1,
            "syclobj": queue_or_context,
        }
