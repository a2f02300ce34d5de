"""The real ONNX Runtime, alone and against the real OpenVINO."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import onnxfiles
from onnxfiles import graph, model, node, tensor, value

ROOT = Path(__file__).parents[2]
ENGINES = [{"workload": "onnxruntime"}, {"workload": "openvino"}]
PRODUCTS = {"conv", "depthwise_conv", "gemm"}


def job(params, **fields):
    brief = {"device": "cpu", "min_rounds": 3, "max_rounds": 3}
    return {"workload": "onnxruntime", "params": params, **brief, **fields}


def one(daemon, params):
    return daemon.get(f"/runs/{daemon.run(job(params))['runs'][0]}")


def layers_of(daemon, run):
    return {layer["name"]: layer for layer in daemon.items(f"/runs/{run}/layers")}


class Pair:
    """The arms of one job: each one's layers by name, and the rows that have both sides."""

    def __init__(self, daemon, params, arms=ENGINES):
        self.job = daemon.run(job(params, compare=arms), limit_s=900)
        self.runs = [daemon.get(f"/runs/{run}") for run in self.job["runs"]]
        assert [run["reason"] for run in self.runs] == [None, None]
        (self.pair,) = daemon.comparison(self.job, rows=1000)["pairs"]
        self.layers = [layers_of(daemon, run["id"]) for run in self.runs]
        self.rows = [row for row in self.pair["rows"] if row["base_names"] and row["test_names"]]

    def sides(self, row):
        names = row["base_names"], row["test_names"]
        return [[self.layers[side][name] for name in names[side]] for side in (0, 1)]

    def products(self):
        """The convolutions and matrix products of each row that has any. None may be unpaired."""
        found = [
            [[layer for layer in side if layer["op"] in PRODUCTS] for side in self.sides(row)]
            for row in self.rows
        ]
        for side in (0, 1):
            expected = sum(layer["op"] in PRODUCTS for layer in self.layers[side].values())
            assert sum(len(row[side]) for row in found) == expected
        return [row for row in found if row[0] or row[1]]

    def paired_share(self):
        return min(
            sum(row[key] for row in self.rows) / sum(row[key] for row in self.pair["rows"])
            for key in ("base_ns", "test_ns")
        )


def sources(layer):
    return (layer["sources"] or "").split("\n")


def test_mobilenet_on_both_engines_has_a_verdict_and_its_layers_paired(tools):
    both = Pair(tools, {"model": "mobilenet_v2"})
    assert [run["workload"] for run in both.runs] == ["onnxruntime", "openvino"]
    assert (both.pair["evidence"], both.pair["metric"]) == ("paired", "latency")
    assert both.pair["verdict"] != "incomparable" and both.pair["speedup"]["value"] > 0
    assert both.paired_share() > 0.9
    products = both.products()
    assert len(products) == 53
    for (ours,), (theirs,) in products:
        assert sources(ours)[0] in " ".join(sources(theirs)) or ours["op"] == theirs["op"] == "gemm"

    (grouped,) = tools.comparison(both.job, group="operation")["pairs"]
    launches = {row["name"]: row["base_launches"] for row in grouped["rows"]}
    assert (launches["depthwise_conv"], launches["pointwise_conv"], launches["conv"]) == (17, 34, 1)

    run = both.runs[0]
    assert run["params"].items() >= {"provider": "cpu", "precision": "fp32", "batch": 1}.items()
    assert re.fullmatch(r"1\.\d+\.\d+", run["environment"]["onnxruntime"])
    assert min(run["figures"][key] for key in ("read_ns", "compile_ns", "first_inference_ns")) > 0


def test_bert_pairs_each_product_with_its_own_and_keeps_attention_together(tools):
    both = Pair(tools, {"model": "bert_base", "sequence": 16})
    assert both.paired_share() > 0.8
    for row in both.rows:
        names = " ".join(
            name for side in both.sides(row) for each in side for name in sources(each)
        )
        assert len(set(re.findall(r"/layer\.(\d+)/", names))) <= 1, row
    dense = [row for row in both.products() if "self/MatMul" not in row[0][0]["name"]]
    assert len(dense) >= 72
    for (ours,), (theirs,) in dense:
        module = sources(ours)[0].rpartition("/")[0]
        assert module in theirs["name"] or theirs["name"].startswith("output")


def residual(names):
    """Three blocks, each the sum of two convolutions. `names` names a node, given its place."""
    nodes, weights, last = [], [], "x"

    def add(operator, inputs):
        output = str(100 + len(nodes))
        nodes.append(node(operator, inputs, [output], names(operator, len(nodes))))
        return output

    def conv(data, channels):
        weights.append(tensor(f"w{len(weights)}", [*channels, 1, 1], seed=len(weights)))
        return add("Conv", [data, f"w{len(weights) - 1}"])

    for width in (16, 48, 144):
        inner = add("Relu", [conv(last, (2 * width, width))])
        branches = conv(inner, (3 * width, 2 * width)), conv(last, (3 * width, width))
        last = add("Relu", [add("Add", list(branches))])
    last = add("GlobalAveragePool", [last])
    ends = [value("x", ["batch", 16, 28, 28])], [value(last, ["batch", 432, 1, 1])]
    return model(graph(nodes, *ends, weights))


def filter_of(layer):
    """A convolution's outputs and inputs, which no other of `residual` has."""
    weights = re.findall(r"\[[\d,]+\]|[\dx]+", layer["shape"])[1]
    return re.findall(r"\d+", weights)[:2]


@pytest.mark.parametrize(
    "names", [lambda op, at: "", lambda op, at: f"{op}_{at}"], ids=["unnamed", "numbered"]
)
def test_nodes_without_telling_names_are_paired(tools, model_dir, names):
    path = onnxfiles.write(model_dir / f"residual{names('', 0)}.onnx", residual(names))
    products = Pair(tools, {"model": path.name}).products()
    assert len(products) == 9
    for (ours,), (theirs,) in products:
        assert filter_of(ours) == filter_of(theirs)


def test_two_levels_of_optimisation_take_turns_and_show_the_fusion(tools, model_dir):
    onnxfiles.write(model_dir / "levels.onnx", residual(lambda op, at: ""))
    both = Pair(tools, {"model": "levels.onnx"}, [{"optimization": "none"}, {}])
    assert [run["schedule"] for run in both.runs] == ["turns", "turns"]
    assert len(both.layers[0]) == 19 > len(both.layers[1])
    assert sum(len(row["base_names"]) for row in both.rows) == 19
    for (plain,), (fused,) in both.products():
        assert filter_of(plain) == filter_of(fused)


QUANTIZE = """
import sys, numpy
from onnxruntime import quantization as q
class Samples(q.CalibrationDataReader):
    left = [{"x": numpy.ones((1, 16, 28, 28), "float32")}]
    def get_next(self):
        return self.left.pop() if self.left else None
q.quantize_static(*sys.argv[1:], Samples(), activation_type=q.QuantType.QUInt8)
"""


def test_a_quantised_file_runs_in_int8_and_is_paired_with_its_original(tools, model_dir, python):
    plain = onnxfiles.write(model_dir / "plain.onnx", residual(lambda op, at: f"/{at}/{op}"))
    command = [python, "-c", QUANTIZE, plain, model_dir / "int8.onnx"]
    subprocess.run(command, check=True, env={**os.environ, "ORT_DISABLE_TELEMETRY": "1"})
    both = Pair(tools, {"model": "plain.onnx"}, [{}, {"model": "int8.onnx"}])
    assert [run["params"]["precision"] for run in both.runs] == ["fp32", "int8"]
    for (wide,), (narrow,) in both.products():
        assert sources(wide)[0] in sources(narrow)
        assert narrow["precision"] == "int8"


def test_inputs_of_every_kind_are_valid(tools, model_dir):
    kinds = ["fp16", "fp64", "bool", "uint8", "int32"]
    nodes = [node("Cast", [kind], [f"{kind}_out"], kind, to=1) for kind in kinds]
    nodes.append(node("Gather", ["table", "ids"], ["rows"], "embed"))
    inputs = [*(value(kind, [1, 64], kind) for kind in kinds), value("ids", [1, 64], "int64")]
    outputs = [*(value(f"{kind}_out", [1, 64]) for kind in kinds), value("rows", [1, 64, 4])]
    content = model(graph(nodes, inputs, outputs, [tensor("table", [2, 4])]))
    run = one(tools, {"model": onnxfiles.write(model_dir / "kinds.onnx", content).name})
    assert run["status"] == "ok", run["reason"]
    assert set(layers_of(tools, run["id"])) == {*kinds, "embed"}


def test_a_half_model_says_in_what_precision_its_products_ran(tools, model_dir):
    onnxfiles.write(model_dir / "half.onnx", onnxfiles.image(kind="fp16"))
    run = one(tools, {"model": "half.onnx"})
    assert (run["status"], run["params"]["precision"]) == ("ok", "fp16")
    (conv,) = [layer for layer in layers_of(tools, run["id"]).values() if layer["op"] == "conv"]
    assert ("ran in fp32" in run["notes"].get("precision", "")) == (conv["precision"] == "fp32")


def single(operator, weights, dims, out=("a", "b"), **attributes):
    nodes = [node(operator, ["x", "w"], ["y"], "only", **attributes)]
    return model(graph(nodes, [value("x", dims)], [value("y", out)], [tensor("w", weights)]))


@pytest.mark.parametrize(
    ("content", "params", "status", "reason"),
    [
        (single("Nonsense", [8, 8], [1, 8]), {}, "failed", "No Op registered for Nonsense"),
        (
            single("MatMul", [8, 8], ["batch", "width"]),
            {"input": "1x9", "shape": "dynamic"},
            "failed",
            "MatMul dimension mismatch",
        ),
        (onnxfiles.dense(kind="bf16"), {}, "unsupported", "Could not find an implementation"),
        (
            single("Add", [1, 1 << 16, 1], ["batch", 1, 1 << 16], out=None),
            {"batch": 1 << 10},
            "out_of_memory",
            "ONNX Runtime could not run the model",
        ),
    ],
    ids=["corrupt", "shape", "type", "memory"],
)
def test_a_failure_quotes_onnx_runtime(tools, model_dir, content, params, status, reason):
    run = one(tools, {"model": onnxfiles.write(model_dir / "bad.onnx", content).name, **params})
    assert run["status"] == status, run["reason"]
    assert reason in run["reason"]
    assert "onnxruntime_src" not in run["reason"]


def header_folder():
    """The system's, or else conda-forge's: no wheel has the header."""
    fetched = ROOT / ".deps/onnxruntime-header"

    def find():
        roots = Path("/usr/include/onnxruntime"), Path("/usr/local/include/onnxruntime"), fetched
        return next(
            (path.parent for root in roots for path in root.rglob("onnxruntime_c_api.h")), None
        )

    if not find() and shutil.which("micromamba"):
        package = ["-c", "conda-forge", "--no-deps", "onnxruntime-cpp=*=*cpu"]
        subprocess.run(["micromamba", "create", "-qy", "-p", fetched, *package], check=False)
    return find() or pytest.skip("ONNX Runtime's header needs libonnxruntime-dev or micromamba")


def test_our_declarations_are_those_of_the_real_header():
    source = Path(__file__).with_name("onnxruntime_api_check.c")
    flags = ["-fsyntax-only", "-I", ROOT, "-isystem", header_folder()]
    subprocess.run([os.environ.get("CC", "cc"), *flags, source], check=True)
