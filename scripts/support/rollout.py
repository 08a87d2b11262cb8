"""Attention rollout in PyTorch, as a reference for the traces that our encoder computes."""

from typing import Any

import torch


def attention_flow(layer: Any, hidden: torch.Tensor) -> torch.Tensor:
    """Return the share that each token takes from each other token in a layer's attention."""
    attention = layer.self_attn
    inputs = layer.layer_norm1(hidden)[0]

    def project_by_head(projection: Any) -> torch.Tensor:
        return projection(inputs).unflatten(1, (attention.num_heads, -1)).transpose(0, 1)

    queries = project_by_head(attention.q_proj)
    keys = project_by_head(attention.k_proj)
    values = project_by_head(attention.v_proj)

    # Attention to a token with a short value vector carries little, so it is weighted down.
    weights = (queries @ keys.mT * attention.scale).softmax(-1)
    flow = (weights * values.norm(dim=-1)[:, None]).sum(0)
    return flow / flow.sum(1, keepdim=True)


def rollout(vision: Any, pixels: torch.Tensor) -> torch.Tensor:
    """Return the share that each output token of one picture has from each input patch.

    As in our encoder, the first third of the layers is left out of the product.
    """
    hidden = vision.embeddings(pixels)
    layers = vision.encoder.layers
    shares = torch.eye(hidden.shape[1])

    for index, layer in enumerate(layers):
        if index >= len(layers) // 3:
            # Half of a token comes through the residual connection, and half through attention.
            shares = (shares + attention_flow(layer, hidden) @ shares) / 2
        hidden = layer(hidden, None)

    return shares
