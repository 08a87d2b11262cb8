"""Write golden.json: scikit-learn's OMP and SciPy's NNLS on seeded, correlated atoms."""

import json
from pathlib import Path

import numpy as np
from scipy.optimize import nnls
from sklearn.linear_model import orthogonal_mp_gram

SPARSITY = 6


def main() -> None:
    rng = np.random.default_rng(0)
    atoms = (rng.normal(size=(30, 12)) + 0.7).round(3)
    signals = rng.normal(size=(10, 12)).round(3)

    # scikit-learn expects unit-norm atoms, so its coefficients are scaled back afterwards.
    norms = np.linalg.norm(atoms, axis=1, keepdims=True)
    unit_atoms = atoms / norms
    gram = unit_atoms @ unit_atoms.T
    correlations = unit_atoms @ signals.T
    omp_codes = orthogonal_mp_gram(gram, correlations, n_nonzero_coefs=SPARSITY) / norms

    nnls_codes = [nnls(atoms.T, signal)[0].tolist() for signal in signals]

    golden = {
        "atoms": atoms.tolist(),
        "signals": signals.tolist(),
        "omp": omp_codes.T.tolist(),
        "nnls": nnls_codes,
    }
    Path(__file__).with_name("golden.json").write_text(json.dumps(golden) + "\n")


if __name__ == "__main__":
    main()
