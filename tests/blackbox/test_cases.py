"""The shared questions and real pairs, each against its right answer.

test_pivot.py has question 4's tables, and test_sweeps.py the reversals. Question 2 has no published
figures, so test_rows.py, test_causes.py and test_sweeps.py put it to made-up runs.
"""

import pytest

from contract import codes
from forms import imported
from test_corpus import SHARED


@pytest.fixture(scope="module")
def load(cpu):
    def first_id(pattern, **query):
        files = [(path.name, path.read_bytes()) for path in sorted(SHARED.glob(pattern))]
        return imported(cpu, files, query)[0][0]["id"]

    return first_id


def pair_of(daemon, base, test, **query):
    (pair,) = daemon.get("/compare", base=base, test=test, **query)["pairs"]
    assert sum(entry["delta_ns"] for entry in pair["accounting"]) == (pair["delta_ns"] or 0)
    return pair


def finding(holder, code):
    (found,) = (each for each in holder["findings"] if each["code"] == code)
    return found


def speedup(holder, digits):
    return round(holder["speedup"]["value"], digits)


def test_sparse_inception_barely_gains_and_then_loses(cpu, load):
    load("cases/inception-sparsity.csv")
    found = cpu.get(
        "/compare", base="sparsity=dense", test="sparsity=2:4", where="model=inception_v3"
    )
    assert [(p["key"]["batch"], speedup(p, 3), p["verdict"]) for p in found["pairs"]] == [
        (32, 1.043, "same"),
        (64, 1.039, "same"),
        (128, 1.034, "same"),
        (256, 0.814, "slower"),
    ]
    assert (codes(found), found["summary"]["verdict"]) == (["reversal"], "slower")


def test_the_static_vit_runs_the_same_kernel_more_slowly(cpu, load):
    ids = [load(f"cases/vit-{shape}.*") for shape in ("dynamic", "static")]
    for sides in (ids, ("shape=dynamic", "shape=static")):
        pair = pair_of(cpu, *sides)
        assert (pair["base_ns"], pair["test_ns"]) == (89_580_000, 348_690_000)
        assert round(1 / pair["speedup"]["value"], 2) == 3.89
        assert [(r["name"], round(r["test_ns"] / r["base_ns"], 2)) for r in pair["rows"]] == [
            ("MatMul_1021", 5.93),
            ("MatMul_1033", 3.39),
            ("MatMul_1062", 3.13),
        ]
        first = pair["findings"][0]
        assert first["code"] == "same_kernel_slower" and "tactic_changed" not in codes(pair)
        for words in ("fully_connected_gpu_bf_tiled__f16", "MatMul_1021 5.93x", "3.39x", "3.13x"):
            assert words in first["message"]
        assert "inference_only" in finding(pair, "settings_differ")["evidence"]
        assert pair["accounting"][-1] == {"cause": "unexplained", "delta_ns": 253_879_000}
        assert "98 %" in finding(pair, "unexplained")["message"]
        assert "4 requests ran at once" in finding(pair, "imported_latency")["message"]
        assert "4.73 s against 1.03 s to compile" in finding(pair, "setup_differs")["message"]
    by_items = pair_of(cpu, *ids, metric="throughput")
    assert by_items["speedup"]["value"] == pytest.approx(11.46 / 43.54)


def test_mixed_precision_halves_the_kernel_time_and_still_loses(cpu, load):
    ids = [load(f"corpus/kineto/t4_mlp_{name}.json.gz") for name in ("fp32", "amp")]
    steps = pair_of(cpu, *ids)
    assert (steps["verdict"], steps["accounting"][0]["cause"]) == ("slower", "idle")
    assert codes(steps)[0] == "host_bound" and "DataLoader" in steps["findings"][0]["message"]

    kernels = pair_of(cpu, *ids, metric="kernel", group="operation")
    assert (kernels["verdict"], speedup(kernels, 1)) == ("faster", 2.1)
    rows = {row["name"]: row for row in kernels["rows"]}
    assert speedup(rows["gemm"], 0) == 5
    assert (rows["gemm"]["base_tensor_core"], rows["gemm"]["test_tensor_core"]) == (False, True)
    assert (rows["conversion"]["base_launches"], rows["conversion"]["test_launches"]) == (0, 17)
    for pair in (steps, kernels):
        assert "now on tensor cores" in finding(pair, "tactic_changed")["message"]
        assert "Casts are added" in finding(pair, "conversion_overhead")["message"]
        untouched = finding(pair, "capped_gain")["evidence"]["untouched_operations"][0]
        assert (untouched["operation"], round(untouched["speedup"], 1)) == ("optimizer", 1)
        assert {"host_bound", "metrics_disagree"} <= set(codes(pair))


def test_resnet_in_fp16_changes_tactics_and_adds_reformats(cpu, load):
    ids = [
        load(f"corpus/tensorrt/resnet18-a100-{name}.*.json") for name in ("fp32", "fp16", "int8")
    ]
    pair = pair_of(cpu, *ids[:2])
    assert (pair["metric"], speedup(pair, 2), codes(pair)[0]) == ("layers", 2.09, "tactic_changed")
    assert finding(pair, "feature_not_used")["evidence"]["tf32"]["share_of_all"] > 0.5
    reformats = finding(pair, "conversion_overhead")["evidence"]
    assert (reformats["base_count"], round(reformats["base_ns"], -3)) == (8, 45_000)
    assert (reformats["test_count"], round(reformats["test_ns"], -3)) == (12, 88_000)

    quantised = {
        r["base_names"][0]: r["test_names"]
        for r in pair_of(cpu, *ids[::2])["rows"]
        if r["base_names"]
    }
    assert quantised["Conv_3 + Relu_4"] == ["layer1.0.conv1.weight + QuantizeLinear_20 + Conv_22"]
    assert "layer2.0.downsample" in quantised["Conv_16 + Add_17 + Relu_18"][0]


def test_twenty_layers_were_eligible_and_none_was_chosen(cpu, load):
    run = cpu.get(f"/runs/{load('corpus/tensorrt/sparsity-trt8.api.log')}")
    counts = finding(run, "feature_not_used")["evidence"]["sparsity"]
    assert (counts["eligible"], counts["chosen"], counts["executed"]) == (20, 0, 0)


def test_a_window_with_less_work_is_no_gain(cpu, load):
    ids = [load(f"corpus/nsys/train_2gpu_{name}.sqlite.gz") for name in ("before", "after")]
    pair = pair_of(cpu, *ids)
    assert (pair["verdict"], codes(pair)[0]) == ("incomparable", "not_comparable")
    evidence = pair["findings"][0]["evidence"]
    assert (evidence["base_launches"], evidence["test_launches"]) == (68, 60)
    assert round(1 - 1 / evidence["speedup_by_totals"], 2) == 0.09
    assert evidence["speedup_by_launches"] < 1


@pytest.mark.parametrize("metric", [{}, {"metric": "kernel"}, {"metric": "layers"}])
def test_a_capture_without_kernels_is_not_infinitely_fast(cpu, load, metric):
    ids = [load(f"corpus/kineto/{name}.json.gz") for name in ("t4_mlp_fp32", "a100_counters_*")]
    for sides in (ids, ids[::-1]):
        pair = pair_of(cpu, *sides, **metric)
        assert (pair["verdict"], pair["speedup"]) == ("incomparable", None)
        assert "no kernels" in finding(pair, "not_comparable")["message"]


def test_two_runs_of_nvbench_differ_only_by_noise(cpu, load):
    for side in ("ref", "cmp"):
        load(f"corpus/nvbench/gv100_gp100_{side}.json.gz", **{"label.side": side})
    found = cpu.get("/compare", base="side=ref", test="side=cmp")
    measured = [pair for pair in found["pairs"] if pair["speedup"]]
    assert (len(measured), {pair["verdict"] for pair in measured}) == (88, {"same"})
    assert (found["summary"]["verdict"], "reversal" in codes(found)) == ("same", False)
    assert "cause" not in {each["kind"] for pair in measured for each in pair["findings"]}
