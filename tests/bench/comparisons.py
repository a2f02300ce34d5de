"""How long two large runs take to compare, from the request to the reply's last byte."""

from __future__ import annotations

import json
import random
import statistics
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from lines import report

from harness import API, Daemon, Json

TARGETS_S = {5_000: 0.05, 50_000: 1.0}
FAMILIES = [
    "sm80_xmma_gemm_{type}_{type}f32_f32_tn_n_tilesize128x128x32_stage4_warpsize2x2x1_variant{at}",
    "sm80_xmma_fprop_implicit_gemm_{type}_{type}f32_f32_nhwckrsc_nhwc_tilesize256x64x32_v{at}",
    "void at::native::vectorized_elementwise_kernel<4, Functor{at}<{type}>, Array<char*, 3>>(int)",
    "triton_red_fused_native_layer_norm_{type}_{at}",
]


def kernel(at: int, ns: int, element: str, layer: str | None = None) -> Json:
    name = FAMILIES[at % len(FAMILIES)].format(type=element, at=at)
    launch = {"grid": [at % 900 + 1, 4, 1], "block": [128, 1, 1], "registers": 96, "stream": 7}
    times = {"launches": 10, "total_ns": ns, "net_ns": ns, "round_ns": [ns]}
    return {"kernels": {"name": name, "layer": layer, "order": at, **launch, **times}}


def fused_layer(at: int, ns: int, side: int) -> Json:
    name = f"/block{at}/Conv + /block{at}/Relu" + (f" + /block{at}/Add" if side else "")
    tactic = FAMILIES[1].format(type="f16f16" if side else "f32f32", at=at)
    return {"layers": {"name": name, "tactic": tactic, "order": at, "mean_ns": ns}}


KINDS: dict[str, Callable[[int, int, int], Json]] = {
    "the same kernels": lambda at, ns, _: kernel(at, ns, "f32f32"),
    "all kernels renamed": lambda at, ns, side: kernel(at, ns, "f16f16" if side else "f32f32"),
    "renamed, in ranges": lambda at, ns, side: kernel(at, ns, "f16" if side else "f32", f"op{at}"),
    "layers fused anew": fused_layer,
}


def stored_run(daemon: Daemon, make: Callable[[int, int, int], Json], count: int, side: int) -> int:
    sizes, noise = random.Random(1), random.Random(side)
    times = [int(sizes.uniform(2e4, 2e6) * noise.uniform(0.9, 1.1)) for _ in range(count)]
    rows = [make(at, times[at], side) for at in sorted(range(count), key=lambda at: -times[at])]
    totals = {"iterations": 10, "launches": 10 * count, "kernel_ns": sum(times)}
    head = {
        **{"uuid": str(uuid.uuid4()), "source": "trace", "status": "ok", "capture": "complete"},
        **(totals if "kernels" in rows[0] else {"layer_ns": sum(times)}),
        "measured_at": "2026-03-01T12:00:00Z",
    }
    lines = [{"format": "kernscope-runs", "version": 1}, {"run": head}, *rows, {"end": {"runs": 1}}]
    body = "".join(json.dumps(line) + "\n" for line in lines).encode()
    return int(daemon.request("POST", f"{API}/imports", body).json()["runs"][0])


def comparisons(build: Path, folder: Path) -> None:
    with Daemon(build / "kernscope", folder) as daemon:
        for count, target_s in TARGETS_S.items():
            for kind, make in KINDS.items():
                base, test = (stored_run(daemon, make, count, side) for side in (0, 1))
                seconds = []
                for _ in range(9):
                    began = time.monotonic()
                    reply = daemon.request("GET", f"{API}/compare?base={base}&test={test}")
                    seconds.append(time.monotonic() - began)
                rows = len(reply.json()["pairs"][0]["rows"])
                median_s = statistics.median(seconds)
                report(
                    f"Compare {count:,} rows: {kind}",
                    f"{median_s * 1000:.0f} ms, the first {seconds[0] * 1000:.0f}; "
                    f"{rows:,} rows, {len(reply.body) / 1e6:.1f} MB",
                    f"under {target_s * 1000:.0f} ms",
                    median_s < target_s and rows == count,
                )
