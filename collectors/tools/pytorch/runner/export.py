"""Makes the ONNX file of a model by name.

    export.py               prints, as JSON, all that the file depends on but for its parameters
    export.py PARAMS DIR    writes DIR/model.onnx, or else DIR/failure.json as a failed frame

The first form runs before every use of the cache, so it imports none of the packages.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import sys
import traceback
from importlib import metadata, util
from pathlib import Path

PACKAGES = ("torch", "torchvision", "timm", "transformers", "diffusers", "onnx", "onnxscript")
SOURCES = ("export.py", "onnx_file.py", "prune.py", "weights.py", "zoo.py")


def identify() -> dict[str, str]:
    content = b"".join(Path(__file__).with_name(name).read_bytes() for name in SOURCES)
    found = {"runner": hashlib.sha256(content).hexdigest()}
    for name in PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def describe(error: Exception) -> tuple[str, str]:
    """The daemon's code for it, and its first lines."""
    kind, text = type(error).__name__, " ".join(str(error).strip().splitlines()[:3])[:500]
    if isinstance(error, MemoryError) or "can't allocate memory" in text:
        return "out_of_memory", f"{kind}: {text}"
    if kind == "Unsupported":
        return "unsupported", text
    return "failed", text if kind == "ValueError" else f"{kind}: {text}"


def export(params: str, folder: Path) -> int:
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ["HIP_VISIBLE_DEVICES"] = ""
    missing = " ".join(name for name in ("torch", "onnx") if not util.find_spec(name))
    code = "unsupported"
    message = f"run {sys.executable} -m pip install {missing}, or change the setting python"
    if not missing:
        try:
            import onnx_file

            onnx_file.write(json.loads(params), folder / "model.onnx")
            return 0
        except Exception as error:
            traceback.print_exc()
            code, message = describe(error)
    (folder / "failure.json").write_text(json.dumps({"error": code, "message": message}))
    return 1


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(json.dumps(identify()))
    else:
        sys.exit(export(sys.argv[1], Path(sys.argv[2])))
