"""Score how well brightness tells near from far in a stereo pair, with scikit-learn's own calls."""

import importlib
import os
import sys
from typing import Any

os.environ["SCIPY_ARRAY_API"] = "1"  # scikit-learn needs this for any arrays but NumPy's.

import numpy as np
import sklearn
from skimage import data
from sklearn.metrics import precision_recall_curve, roc_curve
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelEncoder


def load() -> tuple[Any, ...]:
    image, _, disparity = data.stereo_motorcycle()
    is_known = np.isfinite(disparity)
    return image[is_known].astype("float32"), disparity[is_known]


def compute(xp: Any, colours: Any, disparity: Any) -> Any:
    with sklearn.config_context(array_api_dispatch=True):
        is_near = LabelEncoder().fit_transform((disparity > 35).astype("int64"))
        _, colours, _, is_near = train_test_split(colours, is_near, test_size=0.8, random_state=0)
        score = colours[:, 0] * 2 - colours[:, 2] + colours[:, 1] / 256
        false_rate, true_rate, _ = roc_curve(is_near, score)
        precision, recall, _ = precision_recall_curve(is_near, score)
    return xp.stack([(true_rate - false_rate).max(), (precision * recall).max()])


if __name__ == "__main__":
    xp = importlib.import_module(sys.argv[1] if sys.argv[1:] else "dpnp")
    print(compute(xp, *map(xp.asarray, load())))
