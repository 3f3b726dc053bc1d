"""Graph message passing with sum, mean and max, and the gradient of an embedding."""

from functools import partial

import dpnp
import numpy as np
from _timing import report

import dpops

NODES, EDGES, FEATURES = 20_000, 200_000, 32
rng = np.random.default_rng(0)
host_features = rng.standard_normal((NODES, FEATURES), "float32")
host_senders, host_receivers = rng.integers(0, NODES, (2, EDGES))
features, senders, receivers = map(dpnp.asarray, (host_features, host_senders, host_receivers))


def aggregate(reduce: str) -> dpnp.ndarray:
    """A node that receives no message keeps zeros."""
    messages = dpops.gather_nd(features, (senders,))
    return dpops.scatter(features.shape, (receivers,), messages, reduce=reduce, include_self=False)


degree = np.bincount(host_receivers, minlength=NODES)[:, None]
total, largest = np.zeros((NODES, FEATURES)), np.full((NODES, FEATURES), -np.inf)
np.add.at(total, host_receivers, host_features[host_senders])
np.maximum.at(largest, host_receivers, host_features[host_senders])
expected = {
    "add": total,
    "mean": total / np.maximum(degree, 1),
    "max": np.where(degree, largest, 0),
}

report("messages", lambda: dpops.gather_nd(features, (senders,)), lambda: features[senders])
for reduce, want in expected.items():
    np.testing.assert_allclose(aggregate(reduce).asnumpy(), want, atol=1e-4)
    report(f"messages and {reduce}", partial(aggregate, reduce))

# An embedding is a gather, so its gradient is a scatter with add. A few tokens are very common.
host_tokens = rng.zipf(1.3, (64, 512)) % NODES
host_upstream = rng.standard_normal((64, 512, FEATURES), "float32")
tokens, upstream = dpnp.asarray(host_tokens), dpnp.asarray(host_upstream)
gradient = partial(dpops.scatter, features.shape, (tokens,), upstream, reduce="add")

want = np.zeros((NODES, FEATURES))
np.add.at(want, host_tokens, host_upstream)
np.testing.assert_allclose(gradient().asnumpy(), want, atol=1e-2)
assert gradient().asnumpy().tobytes() == gradient().asnumpy().tobytes()
report("embedding gradient", gradient)
