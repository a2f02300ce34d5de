"""Models by name: their weights, pruning and export, against the real packages."""

import json
import os
import subprocess
from pathlib import Path

import pytest

SMALL = "1x3x64x64"


@pytest.fixture(scope="module")
def runner(build):
    return build / "kernscope-torch"


@pytest.fixture(scope="module")
def ask(python, runner, tmp_path_factory):
    """Calls a function of zoo_facts.py. None may open a connection or load a pickle."""
    command = [python, "-B", Path(__file__).with_name("zoo_facts.py")]
    home = tmp_path_factory.mktemp("home")
    env = {**os.environ, "PYTHONPATH": str(runner), "HOME": str(home), "OMP_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, text=True, **pipes) as process:

        def call(function, model, **params):
            print(
                json.dumps([function, {"model": model, **params}]), file=process.stdin, flush=True
            )
            answer = json.loads(process.stdout.readline())
            assert answer.pop("reached") == []
            return answer

        yield call


@pytest.mark.parametrize(
    ("model", "millions", "shape"),
    [
        ("inception_v3", 23.8, [1, 3, 299, 299]),
        ("mobilenet_v2", 3.5, [1, 3, 224, 224]),
        ("efficientnet_b0", 5.3, [1, 3, 224, 224]),
        ("vgg16", 138.4, [1, 3, 224, 224]),
        ("resnet50", 25.6, [1, 3, 224, 224]),
        ("vit_b_16", 86.6, [1, 3, 224, 224]),
        ("bert_base", 108.9, [1, 128]),
        ("nfnet_l0", 35.1, [1, 3, 224, 224]),
        ("lraspp_mobilenet_v3_large", 3.2, [1, 3, 520, 520]),
    ],
)
def test_a_model_has_its_published_size_and_activations_that_fit_fp16(ask, model, millions, shape):
    facts = ask("activations", model)
    assert (facts.get("millions"), facts.get("inputs")) == (millions, [shape]), facts
    assert facts["smallest"] > 0.01
    assert facts["peak"] < 100
    assert facts["twins"] == 0


def test_large_models_have_their_shapes(ask):
    unet = ask("shapes", "sd_unet", batch=2)
    assert unet == {"output": [2, 4, 64, 64], "parameters": 859_520_964}
    assert ask("shapes", "bert_base", sequence=4096)["output"] == [1, 4096, 768]
    assert ask("shapes", "vit_b_16", input="2x3x384x384")["output"] == [2, 1000]


@pytest.mark.parametrize(
    ("model", "params", "reason"),
    [
        ("resnet05", {}, "did you mean resnet50"),
        ("transformers:gtp2", {}, "did you mean gpt2"),
        ("timm:hf-hub:timm/resnet18", {}, "not the name of a model"),
        ("timm:local-dir:.", {}, "not the name of a model"),
        ("ssd300_vgg16", {}, "Unsupported: torchvision's detection models"),
        ("transformers:whisper", {}, "Unsupported: whisper takes neither"),
        ("transformers:mobilenet_v2", {"sequence": 8}, 'leave out "sequence"'),
        ("mobilenet_v2", {"input": "1x224"}, "dimensions like 1x3x224x224"),
        ("mobilenet_v2", {"input": "x:1x3x8x8"}, 'no input "x", only input'),
    ],
)
def test_a_wrong_request_is_explained(ask, model, params, reason):
    assert reason in ask("activations", model, **params)["error"]


def test_pruning_keeps_the_larger_two_of_four_input_channels(ask):
    facts = ask("pruning", "mobilenet_v2", input=SMALL)
    assert facts["wrong"] == []
    assert len(facts["pruned"]) == 35  # of 53: all but the first and the 17 depthwise ones
    attention = "encoder.layers.encoder_layer_0.self_attention.in_proj_weight"
    facts = ask("pruning", "vit_b_32", input=SMALL)
    assert (attention in facts["pruned"], facts["wrong"]) == (True, [])


@pytest.mark.parametrize(
    ("model", "params", "dims", "dense"),
    [
        ("resnet18", {"input": SMALL}, ["batch", 3, 64, 64], ["/conv1/Conv"]),
        ("vit_b_16", {"input": SMALL}, ["batch", 3, 64, 64], ["/conv_proj/Conv"]),
        ("bert_base", {"sequence": 40}, ["batch", "sequence"], []),
    ],
)
def test_a_pruned_export_computes_what_pytorch_does(ask, model, params, dims, dense):
    facts = ask("export", model, precision="fp32", sparsity="2:4", **params)
    assert max(facts.get("errors", [1])) < 1e-3, facts
    assert (facts["opset"], facts["dims"], facts["types"]) == (17, dims, ["FLOAT"])
    assert not {"Identity", "BatchNormalization", "If"} & set(facts["operators"])
    assert [name for name, sparse in facts["sparse"].items() if not sparse] == dense
    assert len(facts["sparse"]) > 20


@pytest.mark.parametrize("way", ["usual", "relabel", "capture"])
def test_each_way_to_fp16_is_right_and_names_the_layers(ask, way):
    facts = ask("export", "resnet18", precision="fp16", input=SMALL, way=way)
    assert max(facts.get("errors", [1])) < 0.1, facts
    assert set(facts["types"]) - {"INT64"} == {"FLOAT16"}
    assert facts["dims"][0] == "batch"
    assert sum("layer2.0" in name for name in facts["sparse"]) == 3


def test_an_export_is_the_same_bytes_each_time(python, runner, tmp_path):
    params = json.dumps({"model": "shufflenet_v2_x0_5", "precision": "fp32", "input": SMALL})
    for count in "12":
        (tmp_path / count).mkdir()
        env = {**os.environ, "OMP_NUM_THREADS": count, "PYTHONHASHSEED": count}
        command = [python, "-B", runner / "export.py", params, tmp_path / count]
        subprocess.run(command, env=env, check=True)
    assert (tmp_path / "1/model.onnx").read_bytes() == (tmp_path / "2/model.onnx").read_bytes()


def test_only_the_package_that_is_needed_is_imported(python, runner):
    def imported(*args):
        command = [python, "-B", "-X", "importtime", *args]
        lines = subprocess.run(command, cwd=runner, capture_output=True, text=True, check=True)
        names = {line.split("|")[-1].strip().split(".")[0] for line in lines.stderr.splitlines()}
        return names & {"torch", "torchvision", "timm", "transformers", "diffusers"}

    assert imported("export.py") == set()
    build = "import zoo; zoo.build({'model': 'mobilenet_v2'})"
    assert imported("-c", build) == {"torch", "torchvision"}


def test_a_python_without_pytorch_gets_the_remedy(python, runner, tmp_path):
    assert subprocess.run([python, "-BS", runner / "export.py", "{}", tmp_path]).returncode == 1
    failure = json.loads((tmp_path / "failure.json").read_text())
    assert failure["error"] == "unsupported"
    assert "-m pip install torch onnx" in failure["message"]


def run_of(daemon, **params):
    job = {"workload": "onnxruntime", "params": params, "max_rounds": 3, "budget_s": 1}
    (run,) = daemon.runs(daemon.run(job))
    return run


def exports_in(daemon):
    return {path: path.stat().st_ino for path in daemon.data.glob("cache/*/model.onnx")}


def test_one_export_serves_every_batch(tools):
    first = run_of(tools, model="SqueezeNet1_1", input="2x3x48x48")
    assert (first["status"], first["params"]["batch"]) == ("ok", 2), first["reason"]
    assert first["params"]["model"] == "squeezenet1_1"
    assert "seeded random weights" in first["notes"]["model"]
    made = exports_in(tools)
    assert run_of(tools, model="squeezenet1_1", input="5x3x48x48")["status"] == "ok"
    assert exports_in(tools) == made != {}


@pytest.mark.parametrize(
    ("params", "status", "reason"),
    [
        ({"model": "raft_small"}, "unsupported", "give raft_small as an ONNX file"),
        ({"model": "resnet18", "input": "1x5x32x32"}, "failed", "to have 3 channels, but got 5"),
    ],
)
def test_a_failed_export_gives_its_reason_and_leaves_nothing(tools, params, status, reason):
    before = set(tools.data.glob("cache/*/"))
    run = run_of(tools, **params)
    assert (run["status"], reason in run["reason"]) == (status, True), run["reason"]
    assert set(tools.data.glob("cache/*/")) == before
