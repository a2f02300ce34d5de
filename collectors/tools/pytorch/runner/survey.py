"""What this Python has. Importing PyTorch takes seconds, so only its files are read."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import os
import platform
import re
import shutil
import site
import sys
from pathlib import Path
from typing import Any

PACKAGES = ("torchvision", "timm", "transformers", "diffusers", "triton")


def locate(name: str) -> dict[str, Any]:
    spec = importlib.util.find_spec(name)
    if not spec or not spec.origin:
        return {"problem": f"{sys.executable} has no package {name}"}
    try:
        version = importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        version = None
    return {"path": os.path.dirname(spec.origin), "version": version}


def describe_torch() -> dict[str, Any]:
    torch = locate("torch")
    if "problem" in torch:
        return torch
    try:
        text = Path(torch["path"], "version.py").read_text()
    except OSError as error:
        return {"problem": f"PyTorch's version cannot be read: {error}"}
    stated = dict(re.findall(r"""^(\w+)(?::[^=\n]*)? *= *['"](.+)['"]""", text, re.MULTILINE))
    version = stated.get("__version__") or torch["version"] or "0"
    if [int(number) for number in re.findall(r"\d+", version)[:2]] < [2, 1]:
        return {"problem": f"{sys.executable} has PyTorch {version}, but 2.1 or later is needed"}
    return {**torch, "version": version, "cuda": stated.get("cuda"), "hip": stated.get("hip")}


def facts() -> dict[str, Any]:
    """Each package has a `path` and a `version`, or a `problem`."""
    python = {"path": sys.executable, "version": platform.python_version()}
    if sys.hexversion < 0x03090000:
        python["problem"] = f"{sys.executable} is Python {python['version']}, but 3.9 is needed"
    torch = describe_torch()
    return {
        "python": python,
        "torch": torch,
        **{name: locate(name) for name in PACKAGES},
        "libraries": {
            "torch": torch.get("path"),
            # A job has neither this HOME nor this PATH.
            "python_user_base": site.getuserbase() if site.ENABLE_USER_SITE else None,
            "python_path": os.environ.get("PYTHONPATH"),
            "cxx": shutil.which("g++") or shutil.which("clang++"),
        },
    }
