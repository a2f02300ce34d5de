"""An exception as a run's status and reason."""

from __future__ import annotations

import re
import sys
import traceback

OUT_OF_MEMORY = re.compile(
    r"MemoryError|out of memory|(can't|cannot) allocate memory|bad_alloc|_ALLOC(ATION)?_FAILED",
    re.IGNORECASE,
)
UNSUPPORTED = re.compile(
    r"^(Unsupported|NotImplementedError|InvalidCxxCompiler|TritonMissing|GPUTooOldForTriton)"
    r"|not implemented for|no kernel image|unable to find an engine|not yet supported"
    r"|canUse32BitIndexMath"
)


class Unsupported(Exception):
    """This device or this PyTorch cannot do what was asked."""


def sentence(error: BaseException) -> str:
    """The first line, and a compiler's first complaint. The rest is advice on debugging."""
    while isinstance(getattr(error, "inner_exception", None), BaseException):
        error = vars(error)["inner_exception"]
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    detail = [line for line in lines[1:] if re.search(r"\berror:|^- |^Explanation", line)]
    return f"{type(error).__name__}: {' '.join(lines[:1] + detail[:1])}".rstrip(": ")[:700]


def describe(error: Exception) -> dict[str, str]:
    """As in core/frame.h. What was not foreseen also leaves its stack in the job's log."""
    text = sentence(error)
    ours = type(error).__name__ == "Unsupported" and not type(error).__module__.startswith("torch")
    code = "failed"
    if OUT_OF_MEMORY.search(text):
        code = "out_of_memory"
    elif UNSUPPORTED.search(text):
        code = "unsupported"
    else:
        traceback.print_exception(type(error), error, error.__traceback__, file=sys.stderr)
    message = str(error) if ours else text
    return {"error": code, "message": message.encode(errors="replace").decode().replace("\0", "")}
