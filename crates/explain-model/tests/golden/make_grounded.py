"""Write grounded.json: the grounded method on a seeded problem, straight from its formulas."""

import json
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

SPARSITY = 4
GATE = 1.5
ANCHOR = 3.0
PRIOR = 0.6


def unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.linalg.norm(rows, axis=-1, keepdims=True))


def best(scores: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-scores, axis=-1)[..., :count]


def pursue(image: np.ndarray, atoms: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    code = np.zeros(len(atoms))
    while len(chosen := np.flatnonzero(code)) < SPARSITY:
        others = np.setdiff1d(allowed, chosen)
        away = np.eye(len(image)) - np.linalg.pinv(atoms[chosen]) @ atoms[chosen]
        scores = unit(atoms[others] @ away) @ image
        if scores.max() <= 0:
            break
        chosen = np.append(chosen, others[scores.argmax()])
        code[chosen] = nnls(atoms[chosen].T, image)[0]
    return code


def main() -> None:
    rng = np.random.default_rng(0)
    texts = (rng.normal(size=(24, 10)) + 1).round(2)
    train = (rng.normal(size=(100, 10)) + rng.normal(size=10)).round(2)
    d = unit(unit(texts) - unit(texts).mean(axis=0))
    x = unit(unit(train) - unit(train).mean(axis=0))
    # With 100 images, the 10 neighbours and 20 matches shrink to 4 and 8.
    smoothed = unit(x + unit(x[best(x @ x.T - 9 * np.eye(len(x)), 4)].mean(axis=1)))
    matches = best(d @ smoothed.T, 8)
    m = x[matches].mean(axis=1)
    r = np.maximum(0, (d * m).sum(axis=1, keepdims=True))
    a = unit(d + ANCHOR * (r / r.max()) ** 3 * unit(m))
    gate = x @ (d + a).T / 2 + PRIOR * unit(texts) @ unit(unit(train).mean(axis=0))
    allowed = best(gate, int(GATE * SPARSITY))
    codes = np.stack([pursue(x[row], a, allowed[row]) for row in range(40)])
    golden = {"texts": texts, "train": train, "atoms": a, "matches": matches, "codes": codes}
    text = json.dumps({key: value.round(6).tolist() for key, value in golden.items()})
    Path(__file__).with_name("grounded.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
