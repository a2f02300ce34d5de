"""Runs every command of docs/questions/ as it is written, in a shell.

CHECKS says on which machine each runs and what it must print. The GPUs are stand-ins, and the
files that a reader would bring are made up.
"""

import itertools
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import clean_environment
from test_amd import Rocm
from test_tensorrt import Trtexec

ROOT = Path(__file__).resolve().parents[2]
PAGES = {path.stem: path.read_text() for path in (ROOT / "docs/questions").glob("*.md")}
FIXTURES = ROOT / "tests/fixtures/imports"
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
TIME, VERDICT = r"[\d.]+ [num]?s", r"Verdict: (faster|slower|same|undecided)"

# For each command in turn: the machine, how the command starts, and patterns of its output.
CHECKS = {
    "sparsity": [
        ("nvidia", "suite sparsity", [r"batch +dense +forced +2:4", r"\n +256 +\d", "eligible"]),
        ("nvidia", "compare", [r"conv .*" + TIME, "eligible", VERDICT]),
        ("cpu", "import", [r"sparsity.csv: runs( \d+){6}\n"]),
        ("cpu", "compare", [r"256 .* 0\.800x +slower", "The winner changes along batch"]),
        ("none", "compare", ["eligible", VERDICT]),
    ],
    "depthwise": [
        (
            "cpu",
            "suite depthwise",
            [
                "this runs pytorch with precision=fp32",
                r"kernel +stride +14 +56\n +3 +1 +\d",
                r"size +32 +128\n +14 +\d",
                r"\nrule ",
                rf"\ndepthwise_conv +{TIME} +{TIME} +[\d.]+x",
                rf"\npointwise_conv +{TIME} +{TIME} +[\d.]+x",
            ],
        ),
        ("cpu", "table", [r"channels +3 +5\n +32 +\d"]),
        ("cpu", "import", [r"depthwise.csv: runs( \d+){96}\n"]),
        ("cpu", "table", [r"\n +3 +1( +0\.500x \[3]){2}( +2\.000x \[3]){2}"]),
        ("cpu", "compare", [r"rule .*size >= 28"]),
        ("none", "compare", [r"depthwise_conv .* 4\.000x", r"pointwise_conv .* 1\.000x"]),
    ],
    "shapes": [
        (
            "cpu",
            "suite shapes",
            [r"latency in .*\n\nrequests +dynamic +static\n +1 +\d.*\n +4 +\d", "items/s", VERDICT],
        ),
        ("cpu", "compare", [rf"\n\w*(gemm|jit)\w* .*{TIME}", VERDICT]),
        ("none", "compare", ["same kernel, dense_tiled__f16", "inference_only", "unexplained"]),
        ("cpu", "import", [r"dynamic/report.csv: run \d+"]),
        ("cpu", "import", [r"static/report.csv: run \d+"]),
        ("cpu", "compare", [r"Verdict: slower, 0\.250x"]),
    ],
    "inference": [
        (
            "cpu",
            "suite inference",
            [
                "Instead, this runs pytorch",
                r"resnet50 +fp32 +4 +\d",
                r"bert_base +fp32 +128 +2 +\d",
            ],
        ),
        ("cpu", "export", []),
        ("amd", "import", [r"first.runs: runs( \d+){4}\n"]),
        ("amd", "table", [r"batch +first\n", r"bert_base +64 +2 +\d"]),
        ("amd", "submit", [r"ok .*batch=128", r"ok .*batch=256"]),
        ("cpu", "import", [r"systems.csv: runs( \d+){6}\n"]),
        ("cpu", "table", ["out of memory", r"0\.800x", "Where the winner changes", "env.driver"]),
        ("cpu", "compare", [r"2\.000x +faster", "The winner changes along sequence"]),
    ],
}
# A pair that is out of memory has no verdict, which compare reports by its exit status.
INCOMPLETE = "kernscope compare device=A100-SXM-80GB"


def commands(page):
    blocks = [body for kind, body in FENCE.findall(page) if kind == "sh"]
    return re.findall(r"(?:.*\\\n)*.+", "".join(blocks))


def table(heading, rows):
    return "\n".join([heading, *(",".join(map(str, row)) for row in rows)]) + "\n"


def torch_trace(precision, depthwise_us):
    """Steps of a depthwise and a pointwise convolution."""
    events = []

    def add(kind, name, start, length, **args):
        place = {"pid": 0, "tid": 7} if kind == "kernel" else {"pid": 1, "tid": 1}
        times = {"ts": start, "dur": length}
        events.append({"ph": "X", "cat": kind, "name": name, **place, **times, "args": args})

    for step in range(3):
        add("user_annotation", f"ProfilerStep#{step}", step * 2000, 1100 + depthwise_us)
        parts = [([32, 1, 3, 3], depthwise_us, 10), ([64, 32, 1, 1], 1000, 20 + depthwise_us)]
        for at, (weight, length, offset) in enumerate(parts):
            start, number = step * 2000 + offset, 1 + 2 * step + at
            shapes = {"Input Dims": [[8, 32, 56, 56], weight], "External id": number}
            add("cpu_op", "aten::convolution", start, 5, **shapes)
            link = {"correlation": number, "External id": number}
            add("cuda_runtime", "cudaLaunchKernel", start + 1, 2, **link)
            add("kernel", f"conv{at}_{precision}", start + 6, length, device=0, stream=7, **link)
    return json.dumps({"schemaVersion": 1, "traceEvents": events})


def openvino_run(shape, slowdown):
    report = (FIXTURES / "openvino_report/python.csv").read_text()
    if shape == "dynamic":
        report = report.replace("-shape;", "-data_shape;").replace("only;True", "only;False")
    head, results = report.split("latency (ms);1.50")
    results = f"latency (ms);{1.5 * slowdown}\nthroughput;{2500 / slowdown}\n"
    counters = f"head;Status.EXECUTED;FullyConnected;dense_tiled__f16;{0.2 * slowdown};0.002\n"
    return {f"{shape}/report.csv": head + results, f"{shape}/counters.csv": counters}


def own_files():
    log = (FIXTURES / "tensorrt_log/trtexec10.log").read_text()
    dense = log.replace(" --sparsity=enable", "").replace("Sparsity: Enabled", "Sparsity: Disabled")
    times = {"dense": (10, 20, 80), "2:4": (9.5, 19, 100)}
    shapes = itertools.product(("off", "on"), (3, 5), (1, 2), (32, 128, 512), (7, 14, 28, 56))
    rates = {"A100-SXM-80GB": (1000, 100, "OOM"), "MI250": (800, 200, 20)}
    return {
        "sparsity.csv": table(
            "sparsity,batch,latency_ms",
            [(k, *row) for k, ms in times.items() for row in zip((32, 64, 256), ms, strict=True)],
        ),
        "dense.log": re.sub(r".*\(Sparsity\).*\n", "", dense),
        "sparse.log": log,
        "depthwise.csv": table(
            "cudnn,kernel,stride,channels,size,latency_us",
            [(*s, 100 if s[0] == "off" else 50 if s[-1] >= 28 else 200) for s in shapes],
        ),
        "fp32.json": torch_trace("f32", 400),
        "fp16.json": torch_trace("f16", 100),
        **openvino_run("dynamic", 1),
        **openvino_run("static", 4),
        "systems.csv": table(
            "model,device,sequence,batch,throughput,env.driver",
            [
                ("heron", device, sequence, 8, rate, len(device))
                for device, row in rates.items()
                for sequence, rate in zip((128, 1024, 4096), row, strict=True)
            ],
        ),
    }


@pytest.fixture
def nvidia(lab, python):
    trtexec = Trtexec(lab)
    return trtexec.start("--trtexec", trtexec.program, "--python", python)


@pytest.fixture
def amd(lab, python):
    rocm = Rocm(lab)
    rocm.configure()
    paths = f"aitemplate={lab.folder / 'a it'}"
    return rocm.serve("--recipes", ROOT / "recipes", "--recipe-paths", paths, "--python", python)


@pytest.mark.parametrize("name", sorted(PAGES.keys() | CHECKS.keys()))
def test_no_command_goes_untested(name):
    found = commands(PAGES[name])
    assert len(found) == len(CHECKS[name])
    for command, (_, start, _) in zip(found, CHECKS[name], strict=True):
        assert command.startswith(f"kernscope {start} ")
    assert {kind for kind, _ in FENCE.findall(PAGES[name])} <= {"sh", "text"}
    elsewhere = FENCE.sub(lambda block: "" if block[1] == "sh" else block[2], PAGES[name])
    assert not re.search(r"\bkernscope \w|^ *(```|~~~)", elsewhere, re.M)


@pytest.mark.parametrize("name", CHECKS)
def test_the_walk_through(name, request, build, tmp_path):
    for path, text in own_files().items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    env = {"PATH": f"{build}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    for command, (machine, _, patterns) in zip(commands(PAGES[name]), CHECKS[name], strict=True):
        fixture = {"cpu": "tools", "none": None}.get(machine, machine)
        server = request.getfixturevalue(fixture).url if fixture else "no daemon"
        result = subprocess.run(
            ["sh", "-c", command],
            cwd=tmp_path,
            env=clean_environment({**env, "KERNSCOPE_SERVER": server}),
            capture_output=True,
            text=True,
            timeout=1800,
        )
        said = f"$ {command}\n{result.stdout}{result.stderr}"
        print(said)
        assert result.returncode == command.startswith(INCOMPLETE), said
        assert [each for each in patterns if not re.search(each, result.stdout)] == [], said
