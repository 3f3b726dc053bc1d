import dpctl

from dpops._api.errors import public
from dpops._ops import checks
from dpops._sycl.pool import Pool


def _pools(queue: dpctl.SyclQueue | None) -> list[Pool]:
    if queue is not None and not isinstance(queue, dpctl.SyclQueue):
        raise TypeError(f"queue must be a dpctl.SyclQueue, such as x.sycl_queue, got {queue!r}")
    return [pool for pool in Pool.everywhere if queue is None or pool.queue == queue]


@public
def pool_size(queue: dpctl.SyclQueue | None = None) -> int:
    """Return the bytes that dpops holds idle for reuse.

    Parameters
    ----------
    queue : dpctl.SyclQueue, optional
        By default, the sum over all queues.

    Returns
    -------
    int

    Examples
    --------
    >>> dpops.pool_size() >= 0
    True
    """
    return sum(pool.idle_bytes for pool in _pools(queue))


@public
def release_pool(queue: dpctl.SyclQueue | None = None) -> None:
    """Wait for pending work, then free the idle blocks. Arrays in use are not affected.

    Parameters
    ----------
    queue : dpctl.SyclQueue, optional
        By default, all queues.

    Examples
    --------
    >>> dpops.release_pool()
    >>> dpops.pool_size()
    0
    """
    for pool in _pools(queue):
        pool.queue.wait()
        pool.shrink(0)


@public
def pool_limit() -> int:
    """Return the most bytes that each queue's pool may hold idle.

    Returns
    -------
    int

    Examples
    --------
    >>> dpops.pool_limit() == 2**30
    True
    """
    return Pool.limit_bytes


@public
def set_pool_limit(nbytes: int) -> None:
    """Set the most bytes that each queue's pool may hold idle, and free what exceeds it.

    Parameters
    ----------
    nbytes : int
        1 GiB at the start. 0 turns the pool off.

    Examples
    --------
    >>> dpops.set_pool_limit(0)
    >>> dpops.pool_size()
    0
    >>> dpops.set_pool_limit(2**30)
    """
    Pool.limit_bytes = checks.non_negative("nbytes", nbytes)
    for pool in Pool.everywhere:
        pool.shrink(Pool.limit_bytes)
