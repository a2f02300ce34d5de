"""2:4 pruning by magnitude, along the input channels, where sparse tensor cores need the zeros."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import torch
from torch import Tensor, nn

CHUNK = 1 << 20


def eligible(module: nn.Module) -> Iterator[tuple[str, Tensor]]:
    """The weights that can be pruned, by name, each as a view whose axis 1 is the input channels.

    They are those of linear layers, attention's projections and convolutions, with a multiple of 4
    input channels in a group. That leaves out depthwise convolutions and a first one on RGB.
    """
    for path, layer in module.named_modules():
        if isinstance(layer, (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)):
            weights = {"weight": layer.weight}
        elif isinstance(layer, nn.MultiheadAttention):
            weights = dict(layer.named_parameters(recurse=False))
        elif type(layer).__name__ == "Conv1D":  # GPT-2's linear layer, stored transposed
            weights = {"weight": layer.weight.t()}
        else:
            continue
        for name, weight in weights.items():
            if name.endswith("weight") and weight.shape[1] % 4 == 0:
                yield f"{path}.{name}".lstrip("."), weight.detach()


def prune_weight(weight: Tensor) -> None:
    """Zeroes, in place, the two smallest of each four neighbours along axis 1."""
    for rows in weight.detach().split(max(1, CHUNK // weight[0].numel())):
        fours = rows.unflatten(1, (-1, 4))
        sizes = [part.abs() for part in fours.unbind(2)]
        wins = [torch.zeros_like(size, dtype=torch.uint8) for size in sizes]
        # Six comparisons take a fraction of the time of topk.
        for first, second in itertools.combinations(range(4), 2):
            larger = sizes[first] >= sizes[second]
            wins[first] += larger
            wins[second] += ~larger
        fours.masked_fill_(torch.stack(wins, 2) < 2, 0)


def prune(module: nn.Module) -> list[str]:
    """Prunes every eligible weight, and returns their names."""
    weights = dict(eligible(module))
    for weight in weights.values():
        prune_weight(weight)
    return list(weights)
