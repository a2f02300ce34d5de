"""Whole GPU jobs on the stand-ins, checked against the model in tests/standins/README.md."""

import pytest

from contract import assert_consistent, assert_unmeasured, only
from jobs import DENSE_AND_SPARSE, TFLOPS, cube, decisive, instant, model_ns, quick

DENSE_FACTORS, SPARSE_FACTORS = [1.00, 1.05, 1.10], [1.00, 1.08, 1.15, 1.30]


def near(expected):
    return pytest.approx(expected, rel=0.01)


def assert_as_modelled(daemon, run):
    assert_consistent(daemon, run)
    assert run["latency_ns"]["median"] == near(model_ns(run["params"]))


@pytest.mark.parametrize("precision", TFLOPS)
def test_every_precision_dense_and_sparse(gpu, precision):
    shape = {"m": 512, "n": 256, "k": 1024, "precision": precision}
    job = gpu.run(quick(shape, compare=DENSE_AND_SPARSE))
    dense, sparse = gpu.runs(job)
    assert_as_modelled(gpu, dense)
    (kernel,) = gpu.part(dense, "kernels")
    assert (kernel["op"], kernel["precision"], kernel["sparse"]) == ("gemm", precision, False)
    assert kernel["tensor_core"] == (precision != "fp32")
    assert {tactic["tensor_core"] for tactic in gpu.part(dense, "tactics")} == {precision != "fp32"}
    if precision == "fp32":
        assert_unmeasured(sparse, "unsupported", "tf32")
        return
    assert_as_modelled(gpu, sparse)
    (kernel,) = gpu.part(sparse, "kernels")  # pruning and compression are not timed
    assert (kernel["precision"], kernel["sparse"], kernel["tensor_core"]) == (precision, True, True)
    speedup = gpu.comparison(job)["pairs"][0]["speedup"]["value"]
    assert speedup == near(model_ns(dense["params"]) / model_ns(sparse["params"]))


def test_a_batch_is_one_call(gpu):
    shape = {"m": 256, "n": 128, "k": 512, "batch": 8, "precision": "tf32"}
    for run in gpu.measure(quick(shape, compare=DENSE_AND_SPARSE)):
        assert_as_modelled(gpu, run)
        assert run["launches"] == run["iterations"]


@pytest.fixture(scope="module")
def warm_and_cold(gpu):
    return gpu.measure(quick(cube(512), compare=[{"cache": "warm"}, {"cache": "cold"}]))


def test_auto_takes_the_gpu_and_records_its_software(warm_and_cold):
    run = warm_and_cold[0]
    assert (run["device"], run["device_name"]) == ("Stand-in GPU", "gpu:0")
    assert run["device_uuid"] == "GPU-a057a9d1-0001-4002-8003-fedcba987600"
    assert (run["latency_method"], run["schedule"]) == ("cupti_span", "turns")
    environment = run["environment"]
    assert (environment["driver"], environment["cuda"]) == ("999.0.1", "13.0")
    assert (environment["compute_capability"], environment["sms"]) == ("9.0", 132)
    assert environment["cupti"] and environment["cublaslt"]
    assert "cusparselt" not in environment, "only the libraries really loaded"


def test_the_cache_flush_is_in_no_figure(gpu, warm_and_cold):
    warm, cold = warm_and_cold
    assert_as_modelled(gpu, cold)
    assert (cold["copy_ns"], cold["launches"], cold["event_ns"]) == (0, cold["iterations"], None)
    assert warm["event_ns"] >= 0.99 * model_ns(warm["params"])


def test_a_kernel_row_has_its_launch_configuration(gpu, warm_and_cold):
    run = warm_and_cold[0]
    (kernel,) = gpu.part(run, "kernels")
    assert "128x256" in kernel["name"] and "128x256" in run["tactic"]
    x, y, z = kernel["grid"]
    assert x * y * z == (512 // 128) * (512 // 256)
    assert kernel["block"][0] % 32 == 0 and kernel["block"][1:] == [1, 1]
    assert 0 < kernel["registers"] < 256 and kernel["shared_bytes"] > 0 and kernel["stream"] > 0
    assert kernel["total_ns"] / kernel["launches"] == near(model_ns(run["params"]))


@pytest.mark.parametrize(
    ("sparsity", "factors", "default"),
    [("dense", DENSE_FACTORS, 1.10), ("2:4", SPARSE_FACTORS, 1.08)],
)
def test_the_fastest_tactic_beats_the_librarys_pick(gpu, sparsity, factors, default):
    arms = [{"tactic": "default"}, {"tactic": "fastest"}]
    job = gpu.run(decisive({"precision": "fp16", "sparsity": sparsity}, compare=arms))
    base, test = gpu.runs(job)
    best_ns, tactics = model_ns(test["params"]), gpu.part(test, "tactics")
    assert [tactic["status"] for tactic in tactics] == ["ok"] * 4
    assert [tactic["time_ns"] / best_ns for tactic in tactics[: len(factors)]] == near(factors)
    assert only(tactics, "default")["time_ns"] == near(default * best_ns)
    assert base["tactic"] == only(tactics, "default")["name"]
    assert test["tactic"] == only(tactics, "fastest")["name"] == tactics[0]["name"]
    (pair,) = gpu.comparison(job)["pairs"]
    assert (pair["verdict"], pair["speedup"]["value"]) == ("faster", near(default))


def test_a_tactic_of_two_kernels(gpu, warm_and_cold):
    (split,) = (t for t in gpu.part(warm_and_cold[0], "tactics") if "splitk4" in t["name"])
    assert split["workspace_bytes"] == 4 << 20
    (run,) = gpu.measure(quick({**cube(512), "tactic": split["name"], "cache": "cold"}))
    assert_consistent(gpu, run)
    product, reduction = gpu.part(run, "kernels")
    count, product_ns = run["iterations"], 1.25 * model_ns(run["params"])
    assert (product["launches"], reduction["launches"]) == (count, count)
    assert (product["order"], reduction["order"]) == (0, 1)
    assert [product["total_ns"], reduction["total_ns"]] == near([count * product_ns, count * 2000])
    memset_ns, gap_ns = run["copy_ns"] / count, 1000
    assert 1450 < memset_ns < 5000, "its own memset counts, and the flush does not"
    assert run["latency_ns"]["median"] == near(memset_ns + gap_ns + product_ns + gap_ns + 2000)


def test_identical_arms_are_the_same(gpu):
    job = gpu.run(decisive(compare=[{}, {}]))
    assert gpu.comparison(job)["summary"]["verdict"] == "same"
    assert [run["stopped"] for run in gpu.runs(job)] == ["decided", "decided"]


@pytest.mark.parametrize(
    "params",
    [
        {"precision": "fp16", "sparsity": "2:4", "k": 72},
        {"precision": "int8", "sparsity": "2:4", "m": 48},
        {"precision": "fp8", "k": 72},
    ],
    ids=["sparse fp16", "sparse int8", "dense fp8"],
)
def test_a_shape_that_the_library_cannot_take_is_not_padded(gpu, params):
    assert_unmeasured(gpu.measure(quick(params))[0], "unsupported", "multiple of")


def test_an_odd_dense_shape(gpu):
    assert_as_modelled(gpu, gpu.measure(quick({"m": 17, "n": 5, "k": 131, "precision": "fp16"}))[0])


def test_the_cpu_can_still_be_asked_for(gpu):
    assert gpu.measure(instant(device="cpu"))[0]["device_name"] == "cpu"
