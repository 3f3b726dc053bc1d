"""Graph message passing with sum, mean and max, attention, and the gradient of an embedding."""

from functools import partial

import dpnp
import numpy as np
from _timing import report
from programs import Sparse, graph_attention

import dpops

NODES, EDGES, FEATURES = 20_000, 200_000, 32
rng = np.random.default_rng(0)
host_features = rng.standard_normal((NODES, FEATURES), "float32")
host_senders, host_receivers = rng.integers(0, NODES, (2, EDGES))
features, senders = map(dpnp.asarray, (host_features, host_senders))

# The edges are checked and sorted here, once. No later call makes an array of messages.
inboxes = dpops.Segments(dpnp.asarray(host_receivers), NODES)

degree = np.bincount(host_receivers, minlength=NODES)[:, None]
total, largest = np.zeros((NODES, FEATURES)), np.full((NODES, FEATURES), -np.inf)
np.add.at(total, host_receivers, host_features[host_senders])
np.maximum.at(largest, host_receivers, host_features[host_senders])
expected = {
    "add": total,
    "mean": total / np.maximum(degree, 1),
    "max": np.where(degree, largest, 0),
}
for reduce, want in expected.items():
    aggregate = partial(dpops.gather_reduce, features, senders, inboxes, reduce=reduce)
    np.testing.assert_allclose(aggregate().asnumpy(), want, atol=1e-4)
    report(f"{reduce} of messages", aggregate)

# Attention that scores all edges alike is a mean.
graph = Sparse(inboxes, senders, dpnp.ones(EDGES, dtype="float32"))
keep, indifferent = dpnp.eye(FEATURES, dtype="float32"), dpnp.zeros((2, FEATURES, 4), dtype="f4")
attend = partial(graph_attention, graph, features, keep, indifferent)
np.testing.assert_allclose(attend().asnumpy().reshape(NODES, -1), expected["mean"], atol=1e-4)
report("attention with 4 heads", attend)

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
