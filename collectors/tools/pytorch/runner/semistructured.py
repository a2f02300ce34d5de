"""Gives pruned layers PyTorch's 2:4 kernels, which exist only for linear layers on a GPU."""

from __future__ import annotations

import torch
from torch import nn

import failures
import prune
from device import Device

TRIAL_ROWS = 128  # a multiple of what any backend needs
TOLERANCE = 0.05  # of the largest element


def obstacle(module: nn.Module, device: Device) -> str | None:
    if not device.is_gpu:
        return "PyTorch has sparse kernels only on a GPU"
    if module.training:
        return "PyTorch's sparse weights cannot be trained"
    if device.dtype == torch.float32:
        return "PyTorch's sparse kernels need fp16 or bf16"
    return None


def keep_contiguous(layer: nn.Linear) -> None:
    """The kernels take no strides. And they may give a transposed result, which would take the
    attention after it off its fused kernels, so that 2:4 would be blamed for that."""
    layer.register_forward_pre_hook(lambda _, args: (args[0].contiguous(), *args[1:]))
    layer.register_forward_hook(lambda _, args, result: result.contiguous())


def compress(layer: nn.Linear, use_cutlass: list[bool]) -> str | None:
    """Replaces the weight if a backend gives the dense result with it. Otherwise says why not.
    Only that backend then stays in the list, since older versions read the switch at each call."""
    dense, problems = layer.weight.detach(), []
    trial = torch.randn(TRIAL_ROWS, dense.shape[1], dtype=dense.dtype, device=dense.device)
    wanted = nn.functional.linear(trial, dense, layer.bias).float()
    for cutlass in list(use_cutlass):
        torch.sparse.SparseSemiStructuredTensor._FORCE_CUTLASS = cutlass
        try:
            sparse = nn.Parameter(torch.sparse.to_sparse_semi_structured(dense), False)
            error = nn.functional.linear(trial, sparse, layer.bias).float() - wanted
            if float(error.abs().max()) <= TOLERANCE * float(wanted.abs().max()):
                layer.weight = sparse
                keep_contiguous(layer)
                use_cutlass[:] = [cutlass]
                return None
            problems.append("PyTorch's sparse kernel gave a wrong result")
        except (AssertionError, RuntimeError, ValueError) as failure:
            problems.append(failures.sentence(failure)[:300].rstrip("."))
            if failures.OUT_OF_MEMORY.search(problems[-1]):
                raise
    return problems[0]


def apply(module: nn.Module, device: Device) -> tuple[dict[str, bool], str]:
    """Returns whether each pruned layer now runs a sparse kernel, and a note."""
    paths = dict.fromkeys(name.rpartition(".")[0] for name, _ in prune.eligible(module))
    chosen, reasons = {}, []
    use_cutlass = [False, True]  # cuSPARSELt, or hipSPARSELt, is not in every build
    torch.sparse.SparseSemiStructuredTensor._FUSE_TRANSPOSE = True  # or each result needs a copy
    for path in paths:
        layer, reason = module.get_submodule(path), obstacle(module, device)
        parent = module.get_submodule(path.rpartition(".")[0])
        if not reason and any(isinstance(each, nn.MultiheadAttention) for each in (layer, parent)):
            reason = "nn.MultiheadAttention takes no sparse weights"
        if not reason and not isinstance(layer, nn.Linear):
            reason = "PyTorch has sparse kernels only for nn.Linear"
        if not reason:
            with torch.no_grad():
                reason = compress(layer, use_cutlass)
        chosen[path] = not reason
        reasons += [reason] if reason else []
    if not reasons:
        return chosen, f"All {len(chosen)} pruned layers run sparse kernels."
    count = "All" if len(reasons) == len(chosen) else f"{len(reasons)} of the"
    why = "; ".join(list(dict.fromkeys(reasons))[:2])
    return chosen, f"{count} {len(chosen)} pruned layers run dense kernels: {why}."
