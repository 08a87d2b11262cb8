"""Regions as `explain embed --regions` writes them, and the evidence for a word in them."""

from pathlib import Path

import numpy as np

from support import common

PRIOR, SIZE = 2.0, 0.04


def parse(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The signed bytes by picture and region, and each patch's region by picture."""
    rows = np.load(path)
    count, width, patches = rows[0, :12].view("<u4").tolist()
    end = 12 + count * width
    return rows[:, 12:end].view(np.int8).reshape(-1, count, width), rows[:, end : end + patches]


def traces(path: Path) -> np.ndarray:
    """By picture, region and patch: how much more the region has from it than the mean token."""
    directions, owners = parse(path)
    count, length = directions.shape[1], 4 + owners.shape[1]
    rows = np.load(path)[:, -count * length :].reshape(-1, count, length)
    return np.asarray(rows[..., :4].copy().view("<f4") * rows[..., 4:].view(np.int8))


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Unit embeddings by picture and region, and each region's number of patches."""
    directions, owners = parse(path)
    sizes = [np.bincount(row, minlength=directions.shape[1]) for row in owners]
    return common.unit(directions.astype(np.float32)), np.stack(sizes)


def evidence(
    regions: np.ndarray, sizes: np.ndarray, offsets: np.ndarray, region_mean: np.ndarray
) -> np.ndarray:
    """By region and word, for one picture. `offsets` are the texts less the vocabulary's mean."""
    cosines = common.unit(regions - region_mean) @ common.unit(offsets).T
    priors = PRIOR * offsets @ common.unit(region_mean)
    return np.asarray(cosines + priors + SIZE * np.log(sizes)[:, None])
