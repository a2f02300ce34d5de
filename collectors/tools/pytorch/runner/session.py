"""One process of the runner: a single step that leaves a report, or points loaded in turn.

PyTorch is imported only once a failure to do so can be reported."""

from __future__ import annotations

import gc
import json
import os
import re
import resource
import socket
import struct
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import failures

if TYPE_CHECKING:
    from work import Work

Message = dict[str, Any]

# These follow core/frame.h.
FRAME_FD, FRAME_VERSION = 3, 2
HEADER = struct.Struct("=2sHI")
REQUEST_KEYS = ("params", "state", "max_memory_bytes")
PROGRESS_S = 20


def kilobytes(path: str, key: str) -> int:
    found = re.search(rf"^{key}:\s*(\d+)", Path(path).read_text(), re.MULTILINE)
    return 1024 * int(found[1]) if found else 1 << 60


def limit_memory(allowed: int | None) -> None:
    """Linux grants more than it has, and kills for it later. This makes the allocation fail."""
    room = min(kilobytes("/proc/meminfo", "MemAvailable"), allowed or 1 << 60)
    limit = kilobytes("/proc/self/status", "VmData") + room
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (limit if hard < 0 else min(limit, hard), hard))


def set_variables(state: Message, compiles: bool) -> None:
    """PyTorch and its libraries read these once."""
    os.environ.pop("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", None)
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # it logs a missing GPU as an error
    # Without these, ROCm's builds turn channels-last images back before each call of MIOpen.
    os.environ.update(PYTORCH_MIOPEN_SUGGEST_NHWC="1", PYTORCH_MIOPEN_SUGGEST_NHWC_BATCHNORM="1")
    if folder := state.get("cache"):
        os.environ.update(
            TORCHINDUCTOR_CACHE_DIR=f"{folder}/inductor",
            TRITON_CACHE_DIR=f"{folder}/triton",
            MIOPEN_CUSTOM_CACHE_DIR=f"{folder}/miopen",
            TORCHINDUCTOR_FX_GRAPH_CACHE="1",
        )
    if not compiles:  # a pool of compilers would still be starting during the turns
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"


def load(request: Message, preparing: bool = False) -> Work:
    params, state = request["params"], request["state"]
    set_variables(state, preparing)
    gc.disable()  # it would take a fifth of the time of the imports
    try:
        import convolution
        import network
        from device import Device

        device = Device(params, state)
        if not device.is_gpu:
            limit_memory(request.get("max_memory_bytes"))
        work: Work
        if "conv" in state:
            work = convolution.Convolution(device, params, state["conv"])
        else:
            work = network.Network(device, params)
        gc.freeze()
    finally:
        gc.enable()
    work.warm_up(preparing)
    return work


def show_progress() -> None:
    """A tool that is silent for long counts as hung, but compiling a large model is silent too."""
    while True:
        used_s = sum(os.times()[:4])
        time.sleep(PROGRESS_S)
        if sum(os.times()[:4]) > used_s + 0.5:
            print("Still compiling", flush=True)


def report(verb: str, request: Message) -> int:
    if verb == "prepare":
        threading.Thread(target=show_progress, daemon=True).start()
    try:
        work = load(request, verb == "prepare")
        if verb == "profile":
            import observe

            observe.observe(work)
        result = work.report
    except Exception as error:
        result = failures.describe(error)
    Path("report.json").write_text(json.dumps(result))
    gc.unfreeze()
    return int("error" in result)


def disturbs(earlier: Message, later: Message) -> bool:
    """Whether a point leaves behind what no call clears: the compiler's state, or cuDNN's plans,
    which PyTorch keeps by problem, however they were chosen."""
    both = earlier["params"], later["params"]
    if any(params["compile"] for params in both):
        return True
    convs = [request["state"].get("conv") for request in (earlier, later)]
    overlap = None in convs or (convs[0], both[0]["batch"]) == (convs[1], both[1]["batch"])
    return overlap and any(params["cudnn"] == "autotune" for params in both)


class Server:
    def __init__(self) -> None:
        self.work: Work | None = None
        self.history: list[Message] = []

    def load(self, request: Message) -> Message:
        self.unload(request)
        request = {key: request.get(key) for key in REQUEST_KEYS}
        if any(disturbs(earlier, request) for earlier in self.history):
            sys.stdout.flush()
            os.execv(
                sys.executable, [sys.executable, "-B", sys.argv[0], "load", json.dumps(request)]
            )
        self.history.append(request)
        self.work = load(request)
        if len(self.history) > 1:  # the libraries were warm
            self.work.report["figures"].pop("first_inference_ns", None)
        return {
            **self.work.report,
            "iteration_ns": self.work.iteration_ns,
            "latency_method": "host_clock",
        }

    def iterate(self, request: Message) -> Message:
        if not self.work:
            return {"error": "invalid", "message": "no model is loaded"}
        self.work.time(request.get("warmup") or 0)
        return {"samples_ns": self.work.time(request.get("iterations") or 0)}

    def unload(self, request: Message) -> Message:
        if self.work:
            device, self.work = self.work.device, None
            gc.unfreeze()
            gc.collect()
            device.release()
        return {}

    def answer(self, request: Message) -> Message:
        handlers = {"load": self.load, "iterate": self.iterate, "unload": self.unload}
        if request.get("op") not in handlers:
            return {"error": "invalid", "message": f"unknown request {request.get('op')}"}
        try:
            return handlers[request["op"]](request)
        except Exception as error:
            return failures.describe(error)  # the daemon then ends this process


def serve(request: Message) -> NoReturn:
    server, request = Server(), {**request, "op": "load"}
    channel = socket.socket(fileno=FRAME_FD)
    try:
        while True:
            text = json.dumps(server.answer(request)).encode()
            sys.stdout.flush()
            channel.sendall(HEADER.pack(b"KS", FRAME_VERSION, len(text)) + text)
            magic, version, size = HEADER.unpack(receive(channel, HEADER.size))
            if (magic, version) != (b"KS", FRAME_VERSION):
                sys.exit("kernscope and kernscope-torch differ; install both from one build")
            request = json.loads(receive(channel, size))
    except (EOFError, ConnectionError):
        os._exit(0)  # taking PyTorch apart would take up to a second


def receive(channel: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := channel.recv(size - len(data))):
            raise EOFError
        data += more
    return data
