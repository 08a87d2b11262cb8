"""SpLiCE's method as a peer: scikit-learn's positive lasso on centred images and concepts."""

import numpy as np
from sklearn.linear_model import lars_path_gram

from support import common


def code(atoms: np.ndarray, train: np.ndarray, images: np.ndarray, sparsity: int) -> np.ndarray:
    """Each image at the smallest penalty that leaves it at most `sparsity` concepts."""
    atoms = common.unit(atoms - atoms.mean(axis=0)).astype(np.float64)
    images = common.unit(images - train.mean(axis=0)).astype(np.float64)
    gram, codes = atoms @ atoms.T, []
    for products in images @ atoms.T:
        _, _, path = lars_path_gram(
            products, gram, n_samples=1, method="lasso", positive=True, max_iter=2 * sparsity
        )
        short_enough = np.flatnonzero((path > 0).sum(axis=0) <= sparsity)
        codes.append(path[:, short_enough[-1]])
    return np.stack(codes)
