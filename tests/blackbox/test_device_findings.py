"""The findings about the device and the measurement: implausible, poor_shape, throttled, unstable
and warmup_leak."""

import random
import re
import statistics
from itertools import pairwise

import pytest

from runfiles import file_of, head, stored, upload

A100 = "NVIDIA A100-SXM4-80GB"
H100 = "NVIDIA H100 80GB HBM3"
TENSOR = "ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_stages_32x5_nn"
NARROW = "cutlass_80_tensorop_f16_s16816gemm_f16_128x128_32x3_nn_align2"
PLAIN = "void at::native::vectorized_elementwise_kernel<4>(int)"
MS = 1_000_000


def store(daemon, *lines):
    return stored(daemon, file_of(*lines))[0]


def findings(daemon, base, test=None):
    return daemon.get(f"/compare?base={base}&test={test or base}")["pairs"][0]["findings"]


def found(daemon, code, base, test=None):
    return next((each for each in findings(daemon, base, test) if each["code"] == code), None)


def timed(ns, **fields):
    return head(**{"device": A100, "latency_ns": {"median": ns, "mean": ns}, **fields})


def gemm(ns, m=4096, n=4096, k=4096, params=(), **fields):
    params = {"m": m, "n": n, "k": k, "precision": "fp16", **dict(params)}
    return timed(ns, workload="gemm", params=params, **fields)


def traced(latency_ns, *kernels, **fields):
    """Ten iterations, each with one launch of each (name, ns, more fields)."""
    rows = [
        {"kernels": {"name": name, "launches": 10, "total_ns": 10 * ns, "net_ns": 10 * ns, **more}}
        for name, ns, more in kernels
    ]
    total = 10 * sum(ns for _, ns, _ in kernels)
    totals = {"iterations": 10, "launches": 10 * len(rows), "kernel_ns": total, "busy_ns": total}
    return [timed(latency_ns, **{**totals, **fields}), *rows]


def table(daemon, text):
    return upload(daemon, text.encode()).json()["runs"][0]


@pytest.mark.parametrize(
    ("columns", "cells", "check"),
    [
        ("m,n,k,dtype", "8192,8192,8192,float16", "compute"),
        ("m,n,k,dtype", "4096,4096,4096,float16", None),
        ("m,n,k,dtype,op", "8192,8192,8192,float16,select", None),
        ("precision,TFLOP/s", "fp16,400", "compute"),
        ("precision,tflops,sparsity", "fp16,400,dense", "compute"),
        ("precision,tflops,sparsity", "fp16,400,2:4", None),
        ("precision,tflops,sparsity", "fp16,700,2:4", "compute"),
        ("precision,tflops,gpus", "fp16,2000,8", None),
        ("precision,tflops,mask", "fp16,400,causal", None),
        ("precision,tflops,op", "fp16,700,conv3x3", None),
        ("precision,tflops", "fp32,120", None),
        ("precision,peak_tflops", "fp16,900", None),
        ("gbps", "9000", "bandwidth"),
        ("gbps", "1900", None),
        ("gbps,bytes", "4000,1000000", None),
    ],
)
def test_a_tables_rate_is_held_against_the_peak(cpu, columns, cells, check):
    run = table(cpu, f"device,latency_ms,{columns}\nA100,1.0,{cells}\n")
    finding = found(cpu, "implausible", run)
    assert (finding and finding["evidence"]["check"]) == check


def test_a_rate_above_the_peak_comes_first_with_its_figures(cpu):
    first = findings(cpu, store(cpu, gemm(MS // 2)), store(cpu, gemm(MS // 10)))[0]
    assert (first["code"], first["kind"], first["side"]) == ("implausible", "blocker", "test")
    assert first["evidence"]["tflops"] == pytest.approx(1374.4, abs=0.1)
    assert first["evidence"]["limit_tflops"] == pytest.approx(312, abs=0.2)
    assert "1374 TFLOP/s" in first["message"]


@pytest.mark.parametrize(
    "lines",
    [
        [gemm(MS // 10, device="Some new GPU")],
        [gemm(MS // 10, device="8x A100")],
        [gemm(400_000, device="NVIDIA GeForce RTX 4090")],
        [gemm(450_000, device="MI250")],
        [timed(5000, workload="bandwidth", gbps=4000.0)],
        [timed(MS, check_error=0.9)],
        [timed(MS), {"tactics": {"name": "a", "status": "failed", "reason": "wrong output: in D"}}],
        traced(MS, (PLAIN, 4 * MS, {}), notes={"devices": "Kernels ran on 4 GPUs."}),
        traced(MS, (PLAIN, 4 * MS, {}), iterations=None),
        traced(MS, (PLAIN, 4 * MS, {}), busy_ns=10 * MS),
        traced(MS, ("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 4 * MS, {})),
        traced(MS, (PLAIN, 1_200_000, {})),
    ],
)
def test_a_sound_run_is_never_implausible(cpu, lines):
    assert not found(cpu, "implausible", store(cpu, *lines))


@pytest.mark.parametrize(
    ("lines", "check"),
    [
        ([timed(MS, check_error=12.0)], "output"),
        ([head(status="failed", reason="wrong output: in D, row 0 is 1")], "output"),
        ([timed(MS, workload="bandwidth", gbps=4000.0)], "bandwidth"),
        (traced(50_000, (PLAIN, 4 * MS, {})), "timing"),
    ],
)
def test_what_cannot_be_true_is_implausible(cpu, lines, check):
    assert found(cpu, "implausible", store(cpu, *lines))["evidence"]["check"] == check


@pytest.mark.parametrize(("calls", "fires"), [(10, True), (1, False)])
def test_an_operators_rate_counts_only_if_one_launch_is_one_call(cpu, calls, fires):
    product = {"layer": "aten::mm", "shape": "[[4096,4096],[4096,4096]]"}
    layer = {"layers": {"name": "aten::mm", "calls": calls}}
    run = store(cpu, *traced(MS, (TENSOR, 100_000, product)), layer)
    assert bool(found(cpu, "implausible", run)) == fires


def test_a_misaligned_product_is_placed_under_its_roof(cpu):
    finding = found(cpu, "poor_shape", store(cpu, gemm(2 * MS, k=4095)))
    evidence = finding["evidence"]
    assert [evidence[key] for key in ("problem", "dimension", "size", "multiple", "bound")] == [
        *("misaligned", "k", 4095, 8, "compute")
    ]
    assert evidence["roof_share"] == pytest.approx(2 * 4096**2 * 4095 / 2e9 / 311.9, rel=0.01)
    assert "4096" in finding["next"]


def mm(shape, **more):
    return {"layer": "aten::mm", "shape": shape, **more}


WIDE = {"grid": [4096, 1, 1], "block": [256, 1, 1]}
HEAVY = {"block": [256, 1, 1], "registers": 240}
CONV = "sm80_xmma_fprop_implicit_gemm_f16f16_f16f32_f32_nhwckrsc_nhwc_tensor16x8x16"


def conv(channels):
    shape = f"[[32,{channels},56,56],[64,{channels},3,3]]"
    return {"layer": "aten::cudnn_convolution", "shape": shape}


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ([gemm(MS)], None),
        ([gemm(550_000, k=4095)], None),
        ([gemm(20 * MS, k=4095, params={"precision": "fp32"})], None),
        ([gemm(MS, k=4104, params={"precision": "int8"})], "misaligned"),
        ([gemm(20 * MS, k=4095, device="AMD EPYC", device_name="cpu")], None),
        ([gemm(5000, 128, 128, 128)], "too_small"),
        ([gemm(80_000, 8192, 16, 8192)], "memory_bound"),
        ([timed(MS, params={"head_dim": 60, "dtype": "bf16"})], "misaligned"),
        (traced(MS, (NARROW, MS, WIDE)), "misaligned"),
        (traced(MS, (NARROW, MS // 20, WIDE), (PLAIN, MS // 2, WIDE)), None),
        (traced(MS, ("cutlass_80_simt_sgemm_128x32_8x5_nn_align1", MS, WIDE)), None),
        (traced(MS, (TENSOR, MS, mm("[[4001,4096],[4096,4096]]", **WIDE))), None),
        (traced(MS, (CONV, MS, conv(30))), "misaligned"),
        (traced(MS, (CONV, MS, conv(3))), None),
        (traced(MS, (PLAIN, MS, {"grid": [4, 2, 1]})), "too_small"),
        (traced(100 * MS, (PLAIN, MS, {"grid": [4, 2, 1]})), None),
        (traced(MS, ("ncclDevKernel_AllReduce_Sum_f32_RING_LL", MS, {"grid": [8, 1, 1]})), None),
        (traced(MS, (PLAIN, MS, {"grid": [8, 1, 1]}), device="Some new GPU"), None),
        (traced(MS, (TENSOR, MS, {"grid": [112, 1, 1], **HEAVY})), "partial_wave"),
        (traced(MS, (TENSOR, MS, {"grid": [216, 1, 1], **HEAVY})), None),
        (traced(MS, (TENSOR, MS, {"grid": [112, 1, 1], **HEAVY, "registers": 64})), None),
    ],
)
def test_only_a_poor_shape_that_matters_is_reported(cpu, lines, problem):
    finding = found(cpu, "poor_shape", store(cpu, *lines))
    assert (finding and finding["evidence"]["problem"]) == problem


def clocked(mhz, ns, kernels=True, **fields):
    fields = {"device": H100, "sm_mhz": {"median": mhz, "min": mhz, "max": mhz}, **fields}
    return traced(ns, (PLAIN, ns, WIDE), **fields) if kernels else [timed(ns, **fields)]


@pytest.mark.parametrize("kernels", [True, False])
@pytest.mark.parametrize("throttle", ["power_cap", "", None])
def test_a_clock_drop_is_the_first_cause(cpu, kernels, throttle):
    base = store(cpu, *clocked(1980, MS, kernels))
    test = store(cpu, *clocked(1320, 3 * MS // 2, kernels, throttle=throttle))
    for sides, sign in [((base, test), 1), ((test, base), -1)]:
        first = findings(cpu, *sides)[0]
        assert first["code"] == "throttled"
        assert first["explains_ns"] == pytest.approx(sign * MS / 2, abs=2)
        assert [first["evidence"]["base_mhz"], first["evidence"]["test_mhz"]][::sign] == [
            1980,
            1320,
        ]


@pytest.mark.parametrize(
    ("mhz", "fields"),
    [(1950, {}), (1410, {"device": A100}), (345, {"throttle": "idle"}), (1980, {"throttle": ""})],
)
def test_other_clock_differences_are_no_throttling(cpu, mhz, fields):
    base, test = store(cpu, *clocked(1980, MS)), store(cpu, *clocked(mhz, 2 * MS, **fields))
    assert not found(cpu, "throttled", base, test)


def test_a_lower_clock_explains_no_gain(cpu):
    base = store(cpu, *clocked(1980, 2 * MS, False))
    test = store(cpu, *clocked(1500, MS, False, throttle="sw_thermal", temperature_c=88))
    finding = found(cpu, "throttled", base, test)
    assert finding["explains_ns"] is None
    assert "heat (up to 88 C)" in finding["message"]


def sampled(*rounds, kernels=(), **fields):
    rows = [
        {"latency_ns": round(statistics.median(each)), "iterations": len(each), "samples_ns": each}
        for each in rounds
    ]
    median = round(statistics.median(ns for each in rounds for ns in each))
    lines = [{"rounds": row} for row in rows] + [{"kernels": row} for row in kernels]
    return [timed(median, round_count=len(rounds), **fields), *lines]


def noisy(levels, seed=0):
    noise = random.Random(seed)
    return [round(MS * level * noise.gauss(1, 0.01)) for level in levels]


@pytest.mark.parametrize(
    ("rounds", "among", "early"),
    [
        ([[1] * 200], None, None),
        ([[1, 1, 1.4] * 60], "iterations", None),
        ([[1, 1, 1.4] * 10] * 4, "iterations", None),
        ([[1] * 20, [1.4] * 20] * 4, "rounds", None),
        ([[1] * 60, [1.2] * 60, [1] * 60], None, None),
        ([[1] * 20, [1.02] * 20] * 4, None, None),
        ([([1] * 30 + [3]) * 6], None, None),
        ([[1.5] * 30 + [1] * 170], None, 30),
        ([[4, 1, 1, 1, 1]], None, 1),
        ([[1.4, 1.2] + [1] * 28] * 5, None, 2),
        ([[1.5] * 5 + [1] * 45, *[[1] * 50] * 4], None, None),
        ([[1] * 190 + [1.5] * 10], None, None),
    ],
)
def test_modes_and_warm_up_are_told_from_noise_and_each_other(cpu, rounds, among, early):
    run = store(cpu, *sampled(*(noisy(levels, seed) for seed, levels in enumerate(rounds))))
    said = {each["code"]: each["evidence"] for each in findings(cpu, run)}
    assert said.get("unstable", {}).get("among") == among
    assert said.get("warmup_leak", {}).get("early_iterations") == early


def test_a_warm_up_states_what_it_does_to_the_mean(cpu):
    finding = found(cpu, "warmup_leak", store(cpu, *sampled([2 * MS] * 10 + [MS] * 90)))
    assert finding["evidence"]["mean_rise_percent"] == pytest.approx(10)
    assert finding["at_stake_ns"] == MS // 10
    assert "first 10 of 100 iterations took 2.00 ms" in finding["message"]


def test_two_ticks_of_the_clock_are_not_two_modes(cpu):
    assert not found(cpu, "unstable", store(cpu, *sampled([3072, 4096] * 50)))
    assert not found(cpu, "unstable", store(cpu, *sampled([4 * MS, 5 * MS] * 50, resolution_ns=MS)))


@pytest.mark.parametrize(
    ("first", "second", "fires"),
    [([MS, 0, MS], [0, MS], True), ([MS] * 3, [MS] * 3, False), ([MS] * 3, [900], False)],
)
def test_kernels_that_differ_between_rounds_are_unstable(cpu, first, second, fires):
    kernels = [
        {"name": name, "launches": 3, "total_ns": sum(each), "round_ns": each}
        for name, each in [(TENSOR, first), (PLAIN, second)]
    ]
    run = store(cpu, *sampled([MS], [MS], [MS], kernels=kernels, iterations=3))
    finding = found(cpu, "unstable", run)
    assert (finding and [each["rounds"] for each in finding["evidence"]["kernels"]]) == (
        [2, 1] if fires else None
    )


def test_a_cpu_rounds_slow_first_turn_does_not_leak(cpu):
    lines = sampled(*[[3 * MS // 2] * 8 + [MS] * 56] * 4, device_name="cpu")
    assert found(cpu, "warmup_leak", store(cpu, *lines))
    lines[0] = sampled(*[[MS]] * 4, device_name="cpu")[0]
    for line in lines[1:]:
        line["rounds"]["turn_ns"] = [3 * MS // 2] + [MS] * 7
    assert not found(cpu, "warmup_leak", store(cpu, *lines))


def test_one_run_says_what_held_its_clock_down(cpu):
    readings = [(1980, ""), *[(1485, "power_cap")] * 3]
    common = {"at": "2026-03-01T12:00:00Z", "power_w": 698.0}
    run = store(
        cpu,
        timed(MS, device=H100, environment={"power_limit_w": 700}),
        *({"telemetry": {**common, "sm_mhz": mhz, "throttle": why}} for mhz, why in readings),
    )
    (finding,) = cpu.get(f"/runs/{run}")["findings"]
    assert (finding["code"], finding["at_stake_ns"]) == ("throttled", MS // 4)
    assert "power limit (698 W of 700 W) in 75 % of the readings" in finding["message"]


def test_extreme_values_give_no_broken_figures(cpu):
    pick = random.Random(1).choice

    def size():
        return pick([1, 3, 4095, 10**6, 2**40, 2**53])

    def maybe():
        return pick([None, 0, size()])

    runs = []
    for _ in range(120):
        shape = pick([f"[[{size()},3],[3,{size()}]]", "[[", "-1x-1", f"[[{10**30},1],[1,1]]", "]"])
        kernel = {"name": pick([TENSOR, NARROW, CONV]), "layer": "aten::mm", "shape": shape}
        kernel |= {key: maybe() for key in ("launches", "total_ns", "net_ns", "registers")}
        kernel["grid"] = [size(), pick([1, size()]), 1]
        fields = {key: maybe() for key in ("iterations", "busy_ns", "resolution_ns")}
        fields |= {key: pick([None, 0.0, 1e-300, 1e300]) for key in ("tflops", "gbps", "power_w")}
        fields["sm_mhz"] = dict.fromkeys(("median", "min", "max"), maybe())
        fields["throttle"] = pick([None, "power_cap", "hw_thermal"])
        fields["environment"] = {"sms": pick([0, 1, "x", 108, 10**9]), "power_limit_w": size()}
        kernels = pick([[], [{"kernels": kernel}]])
        line = pick([gemm(size(), size(), size(), size(), **fields), timed(size(), **fields)])
        runs += upload(cpu, file_of(line, *kernels)).json().get("runs", [])
    assert len(runs) > 60
    codes = {"implausible", "poor_shape", "throttled"}
    said = [each for pair in pairwise(runs) for each in findings(cpu, *pair)]
    assert codes <= {each["code"] for each in said}
    for each in said:
        if each["code"] in codes:
            assert each["evidence"], each
            assert len(each["message"]) < 400, each
            assert not re.search(r"\b(nan|inf)\b", each["message"]), each


@pytest.mark.parametrize(
    ("levels", "advice"),
    [
        ([2 - i / 100 for i in range(100)], "Warm up"),
        ([1 + i / 100 for i in range(100)], "clock that falls"),
        ([1 + i / 2000 for i in range(100)], None),
        ([1] * 50 + [1.5] * 50, None),
    ],
)
def test_iterations_that_never_settle_drift(cpu, levels, advice):
    finding = found(cpu, "warmup_leak", store(cpu, *sampled([round(MS * at) for at in levels])))
    assert bool(finding) == bool(advice)
    if advice:
        assert advice in finding["next"]
        assert finding["evidence"]["early_ns"] == round(MS * levels[12])
        assert finding["evidence"]["late_ns"] == round(MS * levels[87])


@pytest.mark.parametrize(
    ("columns", "cells", "check"),
    [
        ("gpu,tflops", "A100,5000", "compute"),
        ("gpu,tflops", "A100,300", None),
        ("gpu,tflops", "8x A100,2400", None),
        ("check", "FAILED", "output"),
        ("correct", "false", "output"),
        ("check", "false", None),
        ("check", "passed", None),
    ],
)
def test_a_tables_columns_may_name_the_card_or_a_failed_check(cpu, columns, cells, check):
    finding = found(cpu, "implausible", table(cpu, f"{columns},latency_ms\n{cells},1\n"))
    assert (finding and finding["evidence"]["check"]) == check


def test_a_tables_clock_column_explains_a_difference_on_one_card(cpu):
    text = "gpu,sm_clock_mhz,latency_ms\nA100,1400,1\nA100,1000,1.4\nT4,1000,1.4\n"
    base, slower, other = upload(cpu, text.encode()).json()["runs"]
    assert found(cpu, "throttled", base, slower)["explains_ns"] == 400_000
    assert not found(cpu, "throttled", base, other)


@pytest.mark.parametrize(
    ("ns", "m", "sides"),
    [
        (8 * MS, 4095, ["both"]),
        (8 * MS + MS // 10, 4095, ["both"]),
        (16 * MS, 4095, ["base", "test"]),
        (8 * MS, 4093, ["base", "test"]),
    ],
)
def test_what_holds_of_both_sides_is_said_once(cpu, ns, m, sides):
    said = findings(cpu, store(cpu, gemm(8 * MS, m=4095)), store(cpu, gemm(ns, m=m)))
    assert sorted(each["side"] for each in said if each["code"] == "poor_shape") == sides
