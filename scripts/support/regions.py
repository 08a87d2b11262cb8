"""Reads the file that `explain embed --regions` writes, and scores words against its regions.

A region is a cluster of a picture's patches, with an embedding of its own. The file is an array
with one row of bytes for each picture, which holds these parts in order:

1. The numbers of regions, dimensions and patches, as little-endian 32-bit integers.
2. Each region's embedding, in signed bytes.
3. Each patch's region, in one byte.
4. Each patch's detail, in one byte.
5. At the end of the row, each region's trace: a 32-bit scale, and a signed byte for each patch.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from support import common

HEADER_BYTES = 12
SCALE_BYTES = 4

# These two weights of the evidence must equal the program's own.
PRIOR_WEIGHT = 2.0
SIZE_WEIGHT = 0.04


class StoredRegions(NamedTuple):
    """The regions of several pictures, as they are stored."""

    # The signed bytes are indexed by picture, region and dimension.
    directions: np.ndarray
    # The regions' indices are indexed by picture and patch.
    patch_regions: np.ndarray


class Regions(NamedTuple):
    """The regions of several pictures. Both arrays are indexed by picture and then region."""

    embeddings: np.ndarray
    patch_counts: np.ndarray


def parse(path: Path) -> StoredRegions:
    """Split the file's rows into the regions' bytes and the patches' regions."""
    rows = np.load(path)
    region_count, dimensions, patch_count = rows[0, :HEADER_BYTES].view("<u4").tolist()

    end = HEADER_BYTES + region_count * dimensions
    directions = rows[:, HEADER_BYTES:end].view(np.int8).reshape(-1, region_count, dimensions)
    return StoredRegions(directions, patch_regions=rows[:, end : end + patch_count])


def read(path: Path) -> Regions:
    """Return each region's unit embedding and its number of patches."""
    stored = parse(path)
    region_count = stored.directions.shape[1]

    embeddings = common.unit(stored.directions.astype(np.float32))
    patch_counts = [np.bincount(row, minlength=region_count) for row in stored.patch_regions]
    return Regions(embeddings, np.stack(patch_counts))


def traces(path: Path) -> np.ndarray:
    """Return the traces, indexed by picture, region and patch.

    A trace says how much more a region draws on each input patch than the average token does.
    """
    stored = parse(path)
    region_count = stored.directions.shape[1]
    trace_bytes = SCALE_BYTES + stored.patch_regions.shape[1]

    rows = np.load(path)[:, -region_count * trace_bytes :].reshape(-1, region_count, trace_bytes)
    scales = rows[..., :SCALE_BYTES].copy().view("<f4")
    return np.asarray(scales * rows[..., SCALE_BYTES:].view(np.int8))


def details(path: Path) -> np.ndarray:
    """Return how far each patch stands out in its picture, from 0 to 1, by picture and patch."""
    stored = parse(path)
    patch_count = stored.patch_regions.shape[1]

    start = HEADER_BYTES + stored.directions[0].size + patch_count
    return np.asarray(np.load(path)[:, start : start + patch_count] / 255)


def evidence(
    embeddings: np.ndarray,
    patch_counts: np.ndarray,
    centred_words: np.ndarray,
    region_mean: np.ndarray,
) -> np.ndarray:
    """Return the evidence that each of one picture's regions shows each word, by region and word.

    `centred_words` are the words' embeddings minus the general vocabulary's mean.
    """
    cosines = common.unit(embeddings - region_mean) @ common.unit(centred_words).T

    # A word that fits the average region is more likely to be true of any one region.
    priors = PRIOR_WEIGHT * centred_words @ common.unit(region_mean)

    # A small region scores high by chance more often, so a large one gets a bonus.
    size_bonuses = SIZE_WEIGHT * np.log(patch_counts)[:, None]

    return np.asarray(cosines + priors + size_bonuses)
