"""The device, and all of PyTorch's global switches. Each point sets every one of them."""

from __future__ import annotations

import contextlib
import functools
import os
import platform
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

import failures

TYPES = {
    "fp32": torch.float32,
    "tf32": torch.float32,
    "fp16": torch.float16,
    "bf16": torch.bfloat16,
}
TYPE_NAMES = {dtype: name for name, dtype in TYPES.items() if name != "tf32"}


@functools.cache
def usual_cudnn_attention() -> bool:
    return bool(torch.backends.cuda.cudnn_sdp_enabled())


class Device:
    def __init__(self, params: Mapping[str, Any], state: Mapping[str, Any]) -> None:
        self.is_gpu = bool(state["gpu"])
        self.name = "cuda" if self.is_gpu else "cpu"  # ROCm's builds keep that name
        self.dtype = TYPES[params["precision"]]
        self.format = torch.channels_last if params["layout"] == "nhwc" else torch.contiguous_format
        self.library = "oneDNN" if not self.is_gpu else "MIOpen" if torch.version.hip else "cuDNN"
        if self.is_gpu:
            try:
                torch.cuda.init()
            except (AssertionError, RuntimeError) as error:
                reason = failures.sentence(error)
                if failures.OUT_OF_MEMORY.search(reason):
                    raise
                raise failures.Unsupported(f"PyTorch cannot use the GPU: {reason}") from None
        else:
            # Random weights make denormals that trained ones would not. Threads inherit the mode.
            torch.set_flush_denormal(True)
            torch.set_num_threads(state["threads"])
        backends, on = torch.backends, params["cudnn"] != "off"
        backends.cuda.matmul.allow_tf32 = backends.cudnn.allow_tf32 = params["precision"] == "tf32"
        backends.cudnn.enabled = on
        backends.cudnn.benchmark = params["cudnn"] == "autotune"
        backends.mkldnn.enabled = on or self.is_gpu
        if hasattr(backends.cuda, "enable_cudnn_sdp"):
            backends.cuda.enable_cudnn_sdp(usual_cudnn_attention() and on)
        torch.manual_seed(0)

    def wait(self) -> None:
        if self.is_gpu:
            torch.cuda.synchronize()

    def release(self) -> None:
        if self.is_gpu:
            torch.cuda.empty_cache()

    def place(self, tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        """On the device; reals in that type, and images in the arm's layout."""
        return tensor.to(
            self.name,
            dtype if tensor.is_floating_point() else tensor.dtype,
            memory_format=self.format if tensor.dim() == 4 else torch.preserve_format,
        )

    def cache_bytes(self) -> int:
        """Of the last level. A GPU's is put at the largest there is, since not all are reported."""
        if self.is_gpu:
            return 256 << 20
        core = min(os.sched_getaffinity(0))
        sizes = [0]
        for path in Path(f"/sys/devices/system/cpu/cpu{core}/cache").glob("index*/size"):
            with contextlib.suppress(OSError, ValueError):
                sizes.append(int(path.read_text().strip().removesuffix("K")) << 10)
        return max(sizes) or 64 << 20

    def environment(self) -> dict[str, str]:
        versions = {"python": platform.python_version()}
        for name in ("torch", "torchvision", "timm", "transformers", "diffusers"):
            versions[name] = str(getattr(sys.modules.get(name), "__version__", ""))
        if not self.is_gpu:
            found = re.search(r"(?:MKL-DNN|oneDNN) v([\d.]+)", torch.__config__.show())
            versions["onednn"] = found[1] if found else ""
        else:
            versions["hip" if torch.version.hip else "cudart"] = (
                torch.version.hip or torch.version.cuda or ""
            )
            with contextlib.suppress(RuntimeError):  # it also checks that cuDNN fits the GPU
                versions[self.library.lower()] = dotted(torch.backends.cudnn.version())
        return {name: version for name, version in versions.items() if version}


def dotted(number: int | None) -> str:
    """cuDNN's version, whose major part has moved with 9, or MIOpen's."""
    if not number:
        return ""
    major, minor = (10**6, 1000) if torch.version.hip else (10**4 if number >= 90000 else 1000, 100)
    return f"{number // major}.{number % major // minor}.{number % minor}"
