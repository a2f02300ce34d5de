"""What is said of two model runs, whose rows come from one profile a side."""

import uuid

import pytest

from contract import codes
from runfiles import file_of, head, stored

MS = 1_000_000
EVEN = [MS] * 10
JITTER = [1, 1.004, 0.997, 1.002, 0.996]


@pytest.fixture(scope="module")
def daemon(shared_lab):
    return shared_lab.start()


def layer(name, kind, ns=MS, **fields):
    return {"name": name, "type": kind, "mean_ns": int(ns), **fields}


def products(means, medians=None):
    return [
        layer(f"/fc{at}/MatMul", "MatMul", ns, median_ns=medians and medians[at])
        for at, ns in enumerate(means)
    ]


def run(layers, latency=10 * MS, profiled=None, params=None, jitter=JITTER, **fields):
    fields = {
        "source": "job",
        "workload": "onnxruntime",
        "device_name": "cpu",
        "capture": "untraced",
        "command": "tool",
        "latency_method": "host_clock",
        "params": {"model": "net", "batch": 1, **(params or {})},
        "latency_ns": {"median": latency, "mean": latency},
        "throughput": 1e9 / latency,
        "tracing": {"latency_ns": profiled or latency},
        "layer_ns": sum(each["mean_ns"] for each in layers),
        "round_count": len(jitter),
        **fields,
    }
    rounds = [{"rounds": {"latency_ns": int(latency * each), "iterations": 9}} for each in jitter]
    return fields, rounds + [{"layers": {**each, "order": at}} for at, each in enumerate(layers)]


def compare(daemon, *runs, **query):
    pairing = str(uuid.uuid4())
    lines = [line for fields, parts in runs for line in [head(**fields, pairing=pairing), *parts]]
    base, test = stored(daemon, file_of(*lines))
    (pair,) = daemon.get("/compare", base=base, test=test, **query)["pairs"]
    if pair["verdict"] != "incomparable":
        assert sum(each["delta_ns"] for each in pair["accounting"]) == pair["delta_ns"]
    return pair


def finding(pair, code):
    (found,) = [each for each in pair["findings"] if each["code"] == code]
    return found


OTHER = {"optimization": "basic"}


@pytest.mark.parametrize("params", [{}, OTHER])
@pytest.mark.parametrize("tactic", [None, "brgemm_f32"])
@pytest.mark.parametrize("metric", ["latency", "layers"])
def test_a_profile_alone_proves_no_difference(daemon, params, tactic, metric):
    base, test = (
        [{**each, "tactic": tactic} for each in products(times)]
        for times in (EVEN, [MS // 25, MS // 3, MS // 3, 2 * MS, *EVEN[4:]])
    )
    pair = compare(daemon, run(base), run(test, params=params), metric=metric)
    assert set(codes(pair)) == {"profile_noise"}
    assert {row["verdict"] for row in pair["rows"]} == {"undecided", "same"}
    assert params or [each["cause"] for each in pair["accounting"]] == ["unexplained"]


def test_a_change_that_the_rounds_show_is_named(daemon):
    faster = products([MS // 4] * 4 + EVEN[4:])
    pair = compare(daemon, run(products(EVEN)), run(faster, 7 * MS, params=OTHER))
    assert set(codes(pair)) == {"layer_changed", "capped_gain"}
    changed = finding(pair, "layer_changed")
    assert changed["explains_ns"] == -3 * MS
    assert "group=operation" in changed["next"]
    assert "untouched work is the other GEMMs" in finding(pair, "capped_gain")["message"]


def test_an_interruption_is_not_put_down_to_the_layer_that_it_hit(daemon):
    hit = products([3 * MS, *EVEN[1:]], EVEN)
    pair = compare(daemon, run(hit), run(products(EVEN, EVEN), params=OTHER))
    assert {row["base_ns"] for row in pair["rows"]} == {1_200_000}
    assert "medians" in finding(pair, "profile_noise")["message"]
    slight = products([MS + MS // 2, *EVEN[1:]], EVEN)
    pair = compare(daemon, run(slight), run(products(EVEN, EVEN), params=OTHER))
    assert pair["rows"][0]["base_ns"] == MS + MS // 2, "a quiet profile stays as measured"


@pytest.mark.parametrize("pace", [0.5, 2])
def test_a_profile_at_another_pace_is_scaled_to_its_rounds(daemon, pace):
    times = [pace * ns for ns in [MS // 4] * 4 + EVEN[4:]]
    test = run(products(times), 7 * MS, int(pace * 7 * MS), OTHER)
    pair = compare(daemon, run(products(EVEN)), test)
    assert finding(pair, "profile_noise")["evidence"]["test_scale"] == pytest.approx(1 / pace)
    changed = finding(pair, "layer_changed")
    assert (changed["explains_ns"], "slower" in changed["evidence"]) == (-3 * MS, False)
    assert "unexplained" not in codes(pair)


def test_a_profilers_own_cost_scales_nothing(daemon):
    costly = run(products(EVEN), profiled=25 * MS, workload="pytorch")
    pair = compare(daemon, costly, run(products([MS // 2] * 10), 5 * MS))
    assert sum(row["base_ns"] for row in pair["rows"]) == 10 * MS
    assert "profile_noise" not in codes(pair)


def test_a_wide_interval_is_a_factor_and_the_arms_are_known_to_be_one_jobs(daemon):
    wild = run(products(EVEN), params=OTHER, jitter=[0.5, 2, 1, 3, 0.3])
    undecided = finding(compare(daemon, run(products(EVEN)), wild), "undecided")
    assert "within a factor of " in undecided["message"]
    assert undecided["next"].startswith("Run the job again")


def test_parallel_requests_compare_by_throughput_and_are_no_wall_time(daemon):
    notes = {"streams": "They queued.", "latency": "It includes waiting.", "model": "Exported."}
    queued = run(products(EVEN), 40 * MS, params={"requests": 4}, notes=notes, throughput=100)
    pair = compare(daemon, run(products(EVEN), params={"requests": 1}), queued)
    assert (pair["metric"], pair["verdict"]) == ("throughput", "same")
    assert set(finding(pair, "tool_notes")["evidence"]) == {"streams", "latency"}
    assert "wall_time" not in codes(pair)


@pytest.mark.parametrize(("method", "told"), [("gpu_compute", True), ("infer_request", False)])
def test_gpu_time_against_the_hosts_is_a_caveat(daemon, method, told):
    test = run(products(EVEN), workload="tensorrt", latency_method=method)
    assert ("methods_differ" in codes(compare(daemon, run(products(EVEN)), test))) == told


def paired(pair):
    return {frozenset(row["base_names"]): set(row["test_names"]) for row in pair["rows"]}


def test_modules_pair_with_the_nodes_that_are_named_after_them(daemon):
    modules = [
        layer("features.1.conv.0.0", "DepthwiseConv2d"),
        layer("features.1.conv.0.1", "BatchNorm2d"),
        layer("features.1.conv.0.2", "ReLU6"),
        layer("features.1.conv.1", "PointwiseConv2d"),
        layer("features.1/add", "add"),
        layer("(model)/flatten", "flatten"),
    ]
    block = "/features/features.1"
    sources = {
        "second": f"{block}/conv/conv.1/Conv\n{block}/Add",
        "first": f"{block}/conv/conv.0/conv.0.0/Conv\n{block}/conv/conv.0/conv.0.2/Clip",
    }
    nodes = [layer(name, "Conv", sources=text) for name, text in sources.items()]
    nodes.append(layer("/Flatten", "Flatten"))
    names = [each["name"] for each in modules]
    assert paired(compare(daemon, run(modules, workload="pytorch"), run(nodes))) == {
        frozenset(names[:3]): {"first"},
        frozenset(names[3:5]): {"second"},
        frozenset(names[5:]): {"/Flatten"},
    }


def test_both_halves_of_openvinos_layer_norm_pair_with_the_whole(daemon):
    whole = [layer("Skip", "SkipLayerNormalization", sources="/a/Add\n/a/LayerNormalization")]
    halves = [
        layer("/a/Add", "Subgraph", sources="/a/Add"),
        layer("MVN_88", "MVN", sources="MVN_88"),
        layer("scale", "Subgraph", sources="Multiply_96\n/a/LayerNormalization"),
    ]
    pair = compare(daemon, run(whole), run(halves, workload="openvino"))
    assert paired(pair) == {frozenset(["Skip"]): {"/a/Add", "MVN_88", "scale"}}


def test_a_runs_layers_tell_depthwise_from_pointwise(daemon):
    shapes = {"dw": "[[1,32,8,8],[32,1,3,3]]", "pw": "[[1,32,8,8],[16,32,1,1]]"}
    layers = [layer(k, "Conv", shape=v, provider="CPUExecutionProvider") for k, v in shapes.items()]
    fields, parts = run(layers)
    (made,) = stored(daemon, file_of(head(**fields), *parts))
    found = {
        row["name"]: (row["op"], row["variant"]) for row in daemon.items(f"/runs/{made}/layers")
    }
    assert found == {"dw": ("depthwise_conv", "depthwise"), "pw": ("conv", "pointwise")}
