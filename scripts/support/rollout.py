"""Attention rollout in PyTorch, as the oracle of the encoder's traces."""

from typing import Any

import torch


def rollout(vision: Any, pixels: torch.Tensor) -> torch.Tensor:
    """For one picture, a row per last token: the share that it has from each patch."""
    stream, layers = vision.embeddings(pixels), vision.encoder.layers
    total = torch.eye(stream.shape[1])
    for index, layer in enumerate(layers):
        attention, inputs = layer.self_attn, layer.layer_norm1(stream)[0]
        queries, keys, values = (
            project(inputs).unflatten(1, (attention.num_heads, -1)).transpose(0, 1)
            for project in (attention.q_proj, attention.k_proj, attention.v_proj)
        )
        shares = (queries @ keys.mT * attention.scale).softmax(-1)
        flow = (shares * values.norm(dim=-1)[:, None]).sum(0)
        if index >= len(layers) // 3:
            total = (total + flow / flow.sum(1, keepdim=True) @ total) / 2
        stream = layer(stream, None)
    return total
