"""Write regions.json: the regions that transformers, SciPy and NumPy find with the tiny SigLIP 2.

Run it with `scripts/` on PYTHONPATH.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from scipy.cluster.hierarchy import fcluster, linkage
from torch.nn.functional import normalize

from support.rollout import rollout

HERE = Path(__file__).parent
IMAGES = ("wide", "tall", "small", "exact")
# The tiny model has 16 patches, and an image gets one region for every four of them.
REGION_COUNT = 4


def value_vectors(vision: Any, pixels: torch.Tensor) -> Any:
    """Return each patch's value vector in the pooling head."""
    tokens = vision(pixel_values=pixels).last_hidden_state[0]

    # PyTorch stores the projections of queries, keys and values in one tensor, in that order.
    attention = vision.head.attention
    weight = attention.in_proj_weight.chunk(3)[2]
    bias = attention.in_proj_bias.chunk(3)[2]
    return tokens @ weight.T + bias


def cluster_patches(values: torch.Tensor) -> torch.Tensor:
    """Return each patch's region. Regions are numbered in the order of their first patches."""
    directions = normalize(values - values.mean(0))
    dendrogram = linkage(directions.numpy(), "ward")
    clusters = fcluster(dendrogram, REGION_COUNT, "maxclust").tolist()

    by_first_appearance = list(dict.fromkeys(clusters))
    return torch.tensor([by_first_appearance.index(cluster) for cluster in clusters])


def embed_regions(head: Any, values: torch.Tensor, region_of_patch: torch.Tensor) -> torch.Tensor:
    """Return what the pooling head gives when it attends evenly to each region's patches."""
    means = [values[region_of_patch == region].mean(0) for region in range(REGION_COUNT)]
    attended = head.attention.out_proj(torch.stack(means))
    return normalize(attended + head.mlp(head.layernorm(attended)))


def patch_detail(vision: Any, pixels: torch.Tensor) -> Any:
    """Return how far each patch stands out from the median patch, from 0 to 1."""
    patches = vision.embeddings.patch_embedding(pixels)[0].flatten(1).T.numpy()
    median = np.quantile(patches, 0.5, axis=0, method="higher")
    distances = np.linalg.norm(patches - median, axis=1)

    full_detail_distance = np.quantile(distances, 0.8, method="higher")
    return np.sqrt(distances / full_detail_distance).clip(max=1)


def expected_regions(vision: Any, pixels: torch.Tensor) -> list[Any]:
    """Return the fields of the Rust tests' `ExpectedRegions` for one image, in their order."""
    values = value_vectors(vision, pixels)
    region_of_patch = cluster_patches(values)
    return [
        region_of_patch.tolist(),
        patch_detail(vision, pixels).tolist(),
        embed_regions(vision.head, values, region_of_patch).tolist(),
        rollout(vision, pixels).tolist(),
    ]


def main() -> None:
    model = transformers.AutoModel.from_pretrained(HERE / "siglip2", dtype=torch.float32)
    processor = transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32}, resample=2)

    results = []
    for name in IMAGES:
        image = Image.open(HERE / f"images/{name}.png")
        pixels = processor(image, return_tensors="pt").pixel_values
        results.append(expected_regions(model.vision_model, pixels))

    (HERE / "regions.json").write_text(json.dumps(results))


if __name__ == "__main__":
    with torch.no_grad():
        main()
