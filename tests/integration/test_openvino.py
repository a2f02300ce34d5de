"""The openvino workload through the real benchmark_app."""

import json
import shlex
import subprocess

import pytest

import onnxfiles
from contract import assert_adds_up, assert_unmeasured, codes

QUICK = {"min_rounds": 3, "max_rounds": 3}

# A small separable network as ONNX, as OpenVINO's own file with FP16 weights, and quantised.
MAKE = """
import numpy, onnx, openvino
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info
from onnxruntime.quantization import CalibrationDataReader, quantize_static

random = numpy.random.default_rng(0)
sizes = {"w0": (32, 3, 3, 3), "w1": (32, 1, 3, 3), "w2": (64, 32, 1, 1)}
weights = [onnx.numpy_helper.from_array(random.random(s, "f") - 0.5, n) for n, s in sizes.items()]
nodes = [
    make_node("Conv", ["x", "w0"], ["a"], "stem", pads=[1] * 4),
    make_node("Relu", ["a"], ["b"], "relu"),
    make_node("Conv", ["b", "w1"], ["c"], "each", pads=[1] * 4, group=32),
    make_node("Conv", ["c", "w2"], ["d"], "mix"),
    make_node("GlobalAveragePool", ["d"], ["y"], "pool"),
]
x = make_tensor_value_info("x", 1, [1, 3, 64, 64])
y = make_tensor_value_info("y", 1, [1, 64, 1, 1])
graph = make_graph(nodes, "separable", [x], [y], weights)
onnx.save(make_model(graph, opset_imports=[make_opsetid("", 17)], ir_version=8), "fixed.onnx")

class Samples(CalibrationDataReader):
    left = iter([{"x": random.random((1, 3, 64, 64), "f")}])
    def get_next(self):
        return next(self.left, None)

quantize_static("fixed.onnx", "quantised.onnx", Samples())
for name in ("fixed", "quantised"):
    openvino.save_model(openvino.Core().read_model(f"{name}.onnx"), f"{name}.xml")
"""


@pytest.fixture(scope="module")
def files(python, model_dir):
    quiet = {"CI": "true", "HOME": str(model_dir)}
    subprocess.run([python, "-c", MAKE], cwd=model_dir, env=quiet, check=True)
    onnxfiles.write(model_dir / "free.onnx", onnxfiles.image(("batch", 3, "height", "width")))
    onnxfiles.write(model_dir / "text.onnx", onnxfiles.text())
    return model_dir


def job(model, compare=None, **params):
    arms = {"compare": compare} if compare else {}
    params["model"] = str(model)
    return {"workload": "openvino", "device": "cpu", "params": params, **arms, **QUICK}


def one_run(tools, model, **params):
    (run,) = tools.runs(tools.run(job(model, **params)))
    return run


def layers_of(tools, run):
    assert run["status"] == "ok", run["reason"]
    return {layer["name"]: layer for layer in tools.part(run, "layers")}


def test_vit_static_against_dynamic(tools):
    ended = tools.run(job("vit_b_16", [{"shape": "static"}, {"shape": "dynamic"}]), 900)
    assert ended["state"] == "succeeded", tools.log_of(ended["id"])
    static, dynamic = tools.runs(ended)
    for run in (static, dynamic):
        products = [layer for layer in layers_of(tools, run).values() if layer["op"] == "gemm"]
        assert len(products) >= 48
        for layer in products:
            assert (layer["precision"], layer["mean_ns"] > 0) == ("fp32", True)
            assert layer["tactic"] and layer["sources"] and layer["shape"]
        assert sum(layer["mean_ns"] for layer in products) > run["layer_ns"] / 2
        assert run["figures"].keys() >= {"read_ns", "compile_ns", "first_inference_ns"}
        assert run["environment"]["openvino"].startswith("20")
        assert run["throughput"] == pytest.approx(1e9 / run["latency_ns"]["median"])
    assert "[1,3,224,224]" in shlex.split(static["command"])
    assert "-data_shape" in dynamic["command"] and "-data_shape" not in static["command"]
    log = tools.log_of(ended["id"])
    assert "in inference only mode" in log and "in full mode" not in log
    assert "f32 / [?,?,?,?] / [?,3,224,224]" in log

    (pair,) = tools.comparison(ended)["pairs"]
    assert pair["evidence"] == "paired"
    assert pair["verdict"] in ("faster", "slower", "same", "undecided")
    assert_adds_up(pair)
    assert len([row for row in pair["rows"] if row["base_ns"] and row["test_ns"]]) >= 10
    assert "settings_differ" not in codes(pair)


def test_a_fixed_file_becomes_dynamic_and_its_layers_are_told_apart(tools, files):
    runs = tools.measure(job(files / "fixed.onnx", [{}, {"shape": "dynamic"}]))
    for run in runs:
        layers = layers_of(tools, run)
        assert run["params"]["batch"] == 1
        assert layers["stem"]["sources"].split("\n") == ["stem", "relu"]
        assert layers["stem"]["shape"] == "1x3x64x64,32x3x3x3"
        assert layers["stem"]["order"] < layers["each"]["order"] < layers["mix"]["order"]
        assert (layers["each"]["variant"], layers["mix"]["variant"]) == ("depthwise", "pointwise")
        assert "Convert" not in {layer["type"] for layer in layers.values()}
    assert "[?,3,64,64]" in shlex.split(runs[1]["command"])
    assert ["shape" in (run["notes"] or {}) for run in runs] == [False, True]


def test_parallel_requests_count_items(tools, files):
    run = one_run(tools, files / "fixed.xml", batch=4, requests=2)
    assert layers_of(tools, run)["stem"]["shape"].startswith("4x3x64x64,")
    assert "2 requests ran at once" in run["notes"]["latency"]
    for each in tools.part(run, "rounds"):
        assert each["iterations"] % 2 == 0
        # Two batches of four are under way at any time, which a count of batches would make 2.
        assert 2.5 < each["throughput"] * each["latency_ns"] / 1e9 < 16


def test_input_sets_open_dimensions(tools, files):
    run = one_run(tools, files / "free.onnx", input="2x3x96x48", shape="dynamic")
    assert run["params"]["batch"] == 2
    assert any(each["shape"].startswith("2x3x96x48,") for each in layers_of(tools, run).values())
    assert run["throughput"] == pytest.approx(2e9 / run["latency_ns"]["median"])


def test_a_text_model_gets_valid_inputs(tools, files):
    ended = tools.run(job(files / "text.onnx", batch=8, sequence=512))
    (run,) = tools.runs(ended)
    assert any(each["shape"].startswith("8x512x8,") for each in layers_of(tools, run).values())
    assert "attention_mask:input1.bin" in run["command"]
    assert "random values" not in tools.log_of(ended["id"])


def test_precision_is_what_ran(tools, files):
    quantised = one_run(tools, files / "quantised.onnx", precision="int8")
    assert layers_of(tools, quantised)["mix"]["precision"] == "int8"
    assert layers_of(tools, quantised)["each"]["variant"] == "depthwise"
    assert_unmeasured(one_run(tools, files / "quantised.onnx"), "unsupported", "int8")
    assert_unmeasured(one_run(tools, files / "quantised.xml"), "unsupported", "in int8, not fp32")
    plain = one_run(tools, files / "fixed.xml", precision="int8")
    assert_unmeasured(plain, "unsupported", "in fp32, not int8")
    for precision in ("bf16", "fp16"):  # only some processors have them
        run = one_run(tools, files / "fixed.onnx", precision=precision)
        if run["status"] == "ok":
            assert layers_of(tools, run)["mix"]["precision"] == precision
        else:
            assert_unmeasured(run, "unsupported", precision)


def test_failures_quote_the_tool(tools, files):
    (files / "corrupt.xml").write_text("<net><layers><lay")
    assert_unmeasured(one_run(tools, files / "corrupt.xml"), "failed", "Unable to read the model")

    unknown = onnxfiles.dense().replace(b"Relu", b"Rulu")
    run = one_run(tools, onnxfiles.write(files / "unknown.onnx", unknown))
    assert_unmeasured(run, "unsupported", "Rulu")

    run = one_run(tools, files / "fixed.xml", input="1x4x8x8")
    assert_unmeasured(run, "failed", "channel count (4) does not match")
    assert "Traceback" not in run["reason"]

    assert_unmeasured(one_run(tools, files / "fixed.onnx", limit_s=0.01), "failed", "limit_s")


def test_the_importer_reads_this_version(tools, shared_lab, python, files, tmp_path):
    options = "-hint latency -infer_precision f32 -niter 200 -report_type average_counters"
    command = [python.with_name("benchmark_app"), "-m", files / "fixed.onnx", *options.split()]
    with (tmp_path / "run.log").open("w") as log:
        subprocess.run(command, cwd=tmp_path, env={"CI": "true"}, stdout=log, check=True)
    result = shared_lab.client(tools, "import", "--json", *sorted(tmp_path.iterdir()))
    (number,) = json.loads(result.stdout)["runs"]
    run = tools.get(f"/runs/{number}")
    wanted = {"precision": "fp32", "shape": "static", "input": "1x3x64x64", "requests": 1}
    assert run["params"].items() >= wanted.items()
    assert (run["iterations"], "mix" in layers_of(tools, run)) == (200, True)
    median, unit = (tmp_path / "run.log").read_text().split("Median:")[1].split()[:2]
    printed_ns = float(median) * {"ms": 1e6, "us": 1e3}[unit]
    assert run["latency_ns"]["median"] == pytest.approx(printed_ns, abs=5000)
