"""Write the regions that transformers, SciPy and NumPy find with the tiny SigLIP 2.

It needs `scripts/` on PYTHONPATH.
"""

import json
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from scipy.cluster.hierarchy import fcluster, linkage

from support.rollout import rollout

HERE = Path(__file__).parent
REGIONS = 4

torch.set_grad_enabled(False)
vision = transformers.AutoModel.from_pretrained(HERE / "siglip2", dtype=torch.float32).vision_model
processor = transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32}, resample=2)
attention, found = vision.head.attention, []
for name in ("wide", "tall", "small", "exact"):
    pixels = processor(Image.open(HERE / f"images/{name}.png"), return_tensors="pt").pixel_values
    tokens = vision(pixel_values=pixels).last_hidden_state[0]
    values = tokens @ attention.in_proj_weight.chunk(3)[2].T + attention.in_proj_bias.chunk(3)[2]
    directions = torch.nn.functional.normalize(values - values.mean(0))
    clusters = fcluster(linkage(directions.numpy(), "ward"), REGIONS, "maxclust").tolist()
    owners = torch.tensor([list(dict.fromkeys(clusters)).index(name) for name in clusters])
    mixed = attention.out_proj(torch.stack([values[owners == at].mean(0) for at in range(REGIONS)]))
    regions = torch.nn.functional.normalize(mixed + vision.head.mlp(vision.head.layernorm(mixed)))
    inputs = vision.embeddings.patch_embedding(pixels)[0].flatten(1).T.numpy()
    gaps = np.linalg.norm(inputs - np.quantile(inputs, 0.5, axis=0, method="higher"), axis=1)
    detail = np.sqrt(gaps / np.quantile(gaps, 0.8, method="higher")).clip(max=1)
    found.append(
        [owners.tolist(), detail.tolist(), regions.tolist(), rollout(vision, pixels).tolist()]
    )
(HERE / "regions.json").write_text(json.dumps(found))
