"""Mixture-of-experts routing with over-capacity tokens dropped, and a key-value cache update."""

import dpnp
import numpy as np
from _timing import report

import dpops

TOKENS, WIDTH, EXPERTS, CAPACITY = 16_384, 256, 8, 2048
rng = np.random.default_rng(0)
host_tokens = rng.standard_normal((TOKENS, WIDTH), "float32")
host_expert = rng.choice(EXPERTS, TOKENS, p=np.arange(1, EXPERTS + 1) / 36)
host_gains = np.arange(1, EXPERTS + 1, dtype="float32")[:, None, None]  # each expert's "network"
tokens, expert, gains = map(dpnp.asarray, (host_tokens, host_expert, host_gains))

# A token's seat is its rank among its expert's tokens. Seats past the capacity are out of range.
arrivals = dpnp.cumsum(expert[:, None] == dpnp.arange(EXPERTS), axis=0)
seat = dpops.gather_nd(arrivals, (expert,), batch_dims=1) - 1


def route() -> dpnp.ndarray:
    batches = dpops.scatter((EXPERTS, CAPACITY, WIDTH), (expert, seat), tokens, mode="drop")
    return dpops.gather_nd(batches * gains, (expert, seat), mode="fill")


def route_with_dpnp() -> dpnp.ndarray:
    fits = seat < CAPACITY
    batches, result = (
        dpnp.zeros((EXPERTS, CAPACITY, WIDTH), dtype="float32"),
        dpnp.zeros_like(tokens),
    )
    batches[expert[fits], seat[fits]] = tokens[fits]
    result[fits] = (batches * gains)[expert[fits], seat[fits]]
    return result


want = np.zeros_like(host_tokens)
for number in range(EXPERTS):
    seated = np.flatnonzero(host_expert == number)[:CAPACITY]
    want[seated] = host_tokens[seated] * host_gains[number]
assert not want[-100:].all()  # some tokens were dropped
for result in (route(), route_with_dpnp()):
    np.testing.assert_array_equal(result.asnumpy(), want)
report("routing", route, route_with_dpnp)

# Each sequence in the batch appends one entry per head, at a position of its own.
BATCH, HEADS, LENGTH, DEPTH = 32, 8, 512, 64
host_new, host_position = (
    rng.random((BATCH, HEADS, DEPTH), "float32"),
    rng.integers(0, LENGTH, BATCH),
)
new, position, sequences = map(dpnp.asarray, (host_new, host_position, np.arange(BATCH)))
cache = dpnp.zeros((BATCH, HEADS, LENGTH, DEPTH), dtype="float32")


def append() -> dpnp.ndarray:
    return dpops.scatter(cache, (position,), new, batch_dims=1, axis=2, out=cache)


def append_with_dpnp() -> dpnp.ndarray:
    cache.transpose(0, 2, 1, 3)[sequences, position] = new
    return cache


want = np.zeros(cache.shape, "float32")
want[np.arange(BATCH), :, host_position] = host_new
np.testing.assert_array_equal(append().asnumpy(), want)
report("cache update", append, append_with_dpnp)
