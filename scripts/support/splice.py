"""SpLiCE's method as a peer: scikit-learn's positive lasso on centred images and concepts."""

import numpy as np
from sklearn.linear_model import lars_path_gram

from support import common


def code(atoms: np.ndarray, train: np.ndarray, images: np.ndarray, sparsity: int) -> np.ndarray:
    """Code each image with the smallest penalty that leaves it at most `sparsity` concepts.

    The training embeddings, `train`, supply only the mean by which the images are centred.
    """
    atoms = common.unit(atoms - atoms.mean(axis=0)).astype(np.float64)
    images = common.unit(images - train.mean(axis=0)).astype(np.float64)
    gram = atoms @ atoms.T

    codes = []
    for correlations in images @ atoms.T:
        # The path has a column of coefficients for each penalty, from the largest to the smallest.
        _, _, path = lars_path_gram(
            correlations, gram, n_samples=1, method="lasso", positive=True, max_iter=2 * sparsity
        )
        sparse_enough = np.flatnonzero((path > 0).sum(axis=0) <= sparsity)
        codes.append(path[:, sparse_enough[-1]])

    return np.stack(codes)
