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
    norms = np.linalg.norm(atoms, axis=1, keepdims=True)
    unit = atoms / norms
    omp = orthogonal_mp_gram(unit @ unit.T, unit @ signals.T, n_nonzero_coefs=SPARSITY) / norms
    golden = {"atoms": atoms.tolist(), "signals": signals.tolist(), "omp": omp.T.tolist()}
    golden["nnls"] = [nnls(atoms.T, signal)[0].tolist() for signal in signals]
    Path(__file__).with_name("golden.json").write_text(json.dumps(golden) + "\n")


if __name__ == "__main__":
    main()
