import dpctl

from dpops._api.calls import public
from dpops._core import checks
from dpops._sycl.block_cache import BlockCache
from dpops._sycl.executor import SyclExecutor
from dpops._sycl.queues import live_executors


def _executors(name: str, queue: dpctl.SyclQueue | None) -> list[SyclExecutor]:
    if queue is not None and not isinstance(queue, dpctl.SyclQueue):
        raise TypeError(
            f"{name}: queue must be a dpctl.SyclQueue, such as x.sycl_queue, got {queue!r}"
        )
    return [executor for executor in live_executors() if queue is None or executor.queue == queue]


@public
def pool_size(queue: dpctl.SyclQueue | None = None) -> int:
    """Return the bytes that dpops holds idle for reuse.

    Parameters
    ----------
    queue : dpctl.SyclQueue, optional
        The queue whose idle memory to count. By default, all queues are counted.

    Returns
    -------
    int

    Examples
    --------
    >>> dpops.pool_size() >= 0
    True
    """
    return sum(executor.pool.idle_bytes for executor in _executors("pool_size", queue))


@public
def release_pool(queue: dpctl.SyclQueue | None = None) -> None:
    """Wait for pending work, then free the idle blocks. Arrays in use are not affected.

    Without this call, an idle block is freed within five seconds.

    Parameters
    ----------
    queue : dpctl.SyclQueue, optional
        The queue whose idle memory to free. By default, that of all queues is freed.

    Examples
    --------
    >>> dpops.release_pool()
    >>> dpops.pool_size()
    0
    """
    for executor in _executors("release_pool", queue):
        executor.wait()
        executor.in_flight.retire()
        executor.pool.release()


@public
def pool_limit() -> int:
    """Return the most bytes that dpops may hold idle on each device.

    Whatever this limit is, dpops holds no more than an eighth of a device's memory.

    Returns
    -------
    int

    Examples
    --------
    >>> dpops.pool_limit() == 2**30
    True
    """
    return BlockCache.limit_bytes


@public
def set_pool_limit(nbytes: int) -> None:
    """Set the most bytes that dpops may hold idle on each device, and free what exceeds it.

    Parameters
    ----------
    nbytes : int
        The new limit, which is 1 GiB at the start. A limit of 0 turns the pool off. All queues of
        a device share the limit, and it is capped at an eighth of the device's memory.

    Examples
    --------
    >>> dpops.set_pool_limit(0)
    >>> dpops.pool_size()
    0
    >>> dpops.set_pool_limit(2**30)
    """
    BlockCache.limit_bytes = checks.non_negative("set_pool_limit: nbytes", nbytes)
    for executor in live_executors():
        executor.pool.cache.sweep()
