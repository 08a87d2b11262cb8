"""Made-up embeddings that are sums of known concepts, so that the right explanation is known."""

import numpy as np
from sklearn.preprocessing import normalize

_rng = np.random.default_rng(0)

TEXTS = [f"c{index}" for index in range(12)]
ATOMS = normalize(_rng.normal(size=(12, 32)))

# There are three classes. A row of class `c` holds the concepts `2c` and `2c + 1`, and some noise.
CLASSES = np.arange(90) % 3
ROWS = ATOMS[2 * CLASSES] + ATOMS[2 * CLASSES + 1] + 0.05 * _rng.normal(size=(90, 32))

# There are three labels. A row holds concept `l` if it has label `l`, and always holds concept 3.
LABEL_TABLE = _rng.integers(2, size=(200, 3))
LABELLED_ROWS = LABEL_TABLE @ ATOMS[:3] + ATOMS[3] + 0.035 * _rng.normal(size=(200, 32))
