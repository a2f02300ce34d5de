"""Real tools' files against their reference figures.

They may not be redistributed, so they are read where they lie: in `corpus` and `cases` of the
folder `shared` beside the checkout, or of the one that KERNSCOPE_SHARED names.
"""

import json
import re
from collections import Counter
from functools import cached_property
from pathlib import Path

import pytest

from forms import imported
from rig import SHARED
from runfiles import export, upload

CORPUS = SHARED / "corpus"
if not CORPUS.is_dir():
    pytest.skip(f"{CORPUS} is absent; KERNSCOPE_SHARED names its parent", allow_module_level=True)

SECRET = b"do-not-store-4f2a"
PROVENANCE = {"source", "path", "commit", "licence", "about", "counts", "excerpt"}
FILES = sorted(
    f"{path.parent.name}/{path.name}" for path in CORPUS.glob("*/*") if path.name != "expected.json"
)


def reference(name):
    path = CORPUS / name
    entry = json.loads(path.with_name("expected.json").read_text(encoding="utf-8"))[path.name]
    if "not_kernels" in entry:  # a run keeps their time, but does not count them
        del entry["not_kernels"]["count"]
    if "top_state" in entry:  # its name is its axes
        name = re.sub(
            r"2\^(\d+)", lambda power: str(2 ** int(power[1])), entry["top_state"]["name"]
        )
        entry["top_state"]["name"] = dict(axis.split("=") for axis in name.split())
    return {key: value for key, value in entry.items() if key not in PROVENANCE}


class Figures:
    """The references' keys, as the API gives them. Most describe the first run."""

    def __init__(self, daemon, runs):
        self.daemon, self.all, self.run = daemon, runs, runs[0]
        self.counts_calls = self.run["workload"] == "onnxruntime"  # its references count executions

    @cached_property
    def _kernels(self):
        """By name. Names that the tool cut short may be those of different kernels."""
        launches, total_ns = Counter(), Counter()
        for at, row in enumerate(self.daemon.part(self.run, "kernels")):
            key = row["name"], at if row["name"].endswith("…") else 0
            launches[key] += row["launches"]
            total_ns[key] += row["total_ns"]
        assert sum(launches.values()) == self.run["launches"]
        assert sum(total_ns.values()) == self.run["kernel_ns"]
        return [
            {"name": key[0], "launches": launches[key], "total_ns": ns}
            for key, ns in total_ns.most_common()
        ]

    @cached_property
    def _layers(self):
        return self.daemon.part(self.run, "layers")

    @cached_property
    def _measured(self):
        return [run for run in self.all if run["status"] == "ok"]

    def runs(self):
        return len(self.all)

    def outcome(self):
        return self.run["status"]

    def latency_median_ns(self):
        return self.run["latency_ns"]["median"]

    def latency_mean_ns(self):
        return self.run["latency_ns"]["mean"]

    def distinct_kernels(self):
        return len(self._kernels)

    def top_kernel(self):
        return self._kernels[0] if self._kernels else None

    def not_kernels(self):
        waits_ns = (self.run["figures"] or {}).get("wait_ns", 0)
        return {"total_ns": (self.run["copy_ns"] or 0) + waits_ns}

    def layers(self):
        return sum(row["calls"] if self.counts_calls else 1 for row in self._layers)

    def distinct_layers(self):
        return len({row["name"] for row in self._layers})

    def layer_ns(self):
        assert self.run["layer_ns"] == sum(row["mean_ns"] for row in self._layers)
        return sum(row["total_ns" if self.counts_calls else "mean_ns"] for row in self._layers)

    def top_layer(self):
        top = self._layers[0]
        if self.counts_calls:
            return {"name": top["name"], "launches": top["calls"], "total_ns": top["total_ns"]}
        return {"name": top["name"], "mean_ns": top["mean_ns"]}

    def tactic_layers(self):
        return sum(bool(row["tactic"]) for row in self._layers)

    def states(self):
        return len(self.all)

    def skipped_states(self):
        return len(self.all) - len(self._measured)

    def state_ns(self):
        return sum(run["latency_ns"]["mean"] for run in self._measured)

    def top_state(self):
        top = max(self._measured, key=lambda run: run["latency_ns"]["mean"])
        devices = list(dict.fromkeys(run["device"] for run in self.all))
        axes = {**top["params"], "Device": devices.index(top["device"])}
        benchmark, _ = axes.pop("benchmark"), axes.pop("program", None)
        name = {key: str(value) for key, value in axes.items()}
        return {"benchmark": benchmark, "name": name, "mean_ns": top["latency_ns"]["mean"]}

    def of(self, keys):
        """A key that is neither a field of a run nor computed here is an error."""
        return {
            key: getattr(self, key)() if hasattr(Figures, key) else self.run[key] for key in keys
        }


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_its_reference_figures_and_the_same_runs_twice(cpu, name):
    expected, content = reference(name), (CORPUS / name).read_bytes()
    reply = upload(cpu, content)
    assert reply.status == 201, reply.body
    ids = reply.json()["runs"]
    assert len(ids) == expected.get("runs", expected.get("states", 1))
    assert Figures(cpu, [cpu.get(f"/runs/{run}") for run in ids]).of(expected) == expected
    assert bool(reply.json()["warnings"]) >= (expected.get("launches") == 0)
    assert upload(cpu, content).json()["runs"] == ids
    assert SECRET not in reply.body + export(cpu, ids[0])


def test_the_planted_secret_is_not_kept(cpu, shared_lab):
    for path in CORPUS.glob("nsys/*.sqlite*"):
        (run,) = upload(cpu, path.read_bytes()).json()["runs"]
        assert SECRET not in cpu.ask(f"/runs/{run}/trace").body
    assert SECRET not in shared_lab.everything_written()


def together(daemon, pattern, order=1):
    paths = sorted(SHARED.glob(pattern))[::order]
    return imported(daemon, [(path.name, path.read_bytes()) for path in paths])


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("tensorrt/resnet18-a100-fp32.*", 3),
        ("tensorrt/resnet18-a100-fp16.*", 2),
        ("tensorrt/resnet18-a100-int8.*", 2),
        ("tensorrt/detr-int8.*", 2),
        ("openvino/ssd-gpu-fp16.*", 2),
        ("openvino/ssd-gpu-fp32.*", 2),
        ("rocprof/gfx942_bfs_v1_*", 2),
    ],
)
def test_the_files_of_one_run_give_the_figures_of_them_all(cpu, pattern, count):
    names = [name for name in FILES if Path(name).match(pattern)]
    (run,), warnings = together(cpu, f"corpus/{pattern}")
    expected = {key: value for name in names for key, value in reference(name).items()}
    assert (len(names), len(run["files"].split("\n")), warnings) == (count, count, [])
    assert Figures(cpu, [run]).of(expected) == expected
    assert together(cpu, f"corpus/{pattern}", order=-1)[0] == [run]


def test_a_whole_folder_is_grouped_by_its_names(cpu):
    runs, _ = together(cpu, "corpus/tensorrt/[dr]e*.json*")
    stems = [{name.split(".")[0] for name in run["files"].split("\n")} for run in runs]
    assert stems == [{"detr-int8"}, *({f"resnet18-a100-{p}"} for p in ("fp16", "fp32", "int8"))]


@pytest.mark.parametrize("other", ["resnet18-a100-fp16", "resnet18-a100-int8", "detr-int8"])
def test_another_builds_layers_are_not_merged_whatever_the_names(cpu, other):
    paths = [CORPUS / "tensorrt/resnet18-a100-fp32.profile.json"]
    paths.append(CORPUS / f"tensorrt/{other}.graph.json")
    runs, warnings = imported(cpu, [(path.suffixes[0], path.read_bytes()) for path in paths])
    assert len(runs) == 2
    assert "stay separate runs" in warnings[0]


def test_the_report_and_counters_of_each_vit_are_one_run(cpu):
    (dynamic, static), _ = together(cpu, "cases/vit-*")
    assert together(cpu, "cases/vit-static.*")[0] == [static]
    assert (static["latency_ns"]["median"], static["throughput"]) == (348_690_000, 11.46)
    assert (dynamic["latency_ns"]["median"], dynamic["throughput"]) == (89_580_000, 43.54)
    slow, fast = cpu.part(static, "layers"), cpu.part(dynamic, "layers")
    assert [layer["mean_ns"] for layer in slow] == [3_961_000, 1_694_000, 1_092_000]
    assert {layer["tactic"] for layer in slow + fast} == {"fully_connected_gpu_bf_tiled__f16"}
    assert len(fast) == 3
