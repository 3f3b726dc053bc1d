"""Detection post-processing with fixed shapes, so that no step waits for the device."""

import dpnp
import numpy as np
from _timing import report

import dpops

IMAGES, ANCHORS, CLASSES, MOST = 8, 8400, 80, 1000
rng = np.random.default_rng(0)
host_scores = rng.random((IMAGES, ANCHORS, CLASSES), "float32")
host_boxes = rng.random((IMAGES, ANCHORS, 4), "float32")
scores, boxes = dpnp.asarray(host_scores), dpnp.asarray(host_boxes)
# An array, because dpnp waits for the device when it is given a Python number.
threshold = dpnp.asarray(np.float32(0.9999))


def detect() -> tuple[dpnp.ndarray, dpnp.ndarray]:
    """Rows of box and score. The padding is out of range, so it gathers as zeros."""
    hits, count = dpops.nonzero(scores > threshold, size=MOST, return_count=True)
    kept_boxes = dpops.gather_nd(boxes, hits[:2].T, mode="fill")
    kept_scores = dpops.gather_nd(scores, hits.T, mode="fill")
    return dpops.concat([kept_boxes, kept_scores[:, None]], axis=1), count


def detect_with_dpnp() -> dpnp.ndarray:
    image, anchor, label = dpnp.nonzero(scores > threshold)
    return dpnp.concatenate([boxes[image, anchor], scores[image, anchor, label][:, None]], axis=1)


found = np.nonzero(host_scores > np.float32(0.9999))
want = np.column_stack([host_boxes[found[:2]], host_scores[found]])
detections, count = detect()
assert 0 < int(count) == len(want) < MOST
np.testing.assert_array_equal(detections.asnumpy(), np.pad(want, [(0, MOST - len(want)), (0, 0)]))
report(f"{len(want)} detections", detect, detect_with_dpnp)
