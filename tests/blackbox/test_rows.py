"""How a comparison pairs the work and accounts for the difference."""

import pytest

from contract import assert_refused, codes
from runfiles import file_of, head, stored

SGEMM, HGEMM = "ampere_sgemm_128x64_nn", "ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_nn"
CONV32 = "ampere_scudnn_128x64_relu_small_nn_v1"
CONV16 = "sm80_xmma_fprop_implicit_gemm_f16f16_f16f32_f32_nhwckrsc_nhwc_tilesize128x128x32"
CAST = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::float16_copy_kernel_cuda>(int)"
)
RELU, SOFTMAX = "triton_poi_fused_relu_0", "softmax_warp_forward"


def kernel(name, ns, layer=None, launches=1, **fields):
    """`ns` and `launches` are an iteration's."""
    return {"name": name, "total_ns": ns, "layer": layer, "launches": launches, **fields}


def trace(daemon, *kernels, iterations=4, ordered=True, **fields):
    times = iterations or 1
    rows = [
        {
            "order": at if ordered else None,
            **row,
            **{key: row[key] * times for key in ("total_ns", "net_ns", "launches") if key in row},
        }
        for at, row in enumerate(kernels)
    ]
    rows.sort(key=lambda row: -row["total_ns"])
    totals = {
        "kernel_ns": sum(row["total_ns"] for row in rows),
        "launches": sum(row["launches"] for row in rows),
    }
    first = head(**{"source": "import", "iterations": iterations, **totals, **fields})
    return stored(daemon, file_of(first, *({"kernels": row} for row in rows)))[0]


def layer(name, ns, tactic=None, **fields):
    return {"name": name, "mean_ns": ns, "tactic": tactic, **fields}


def engine(daemon, *layers, **fields):
    total = sum(row["mean_ns"] or 0 for row in layers) or None
    first = head(source="import", capture="untraced", layer_ns=total, **fields)
    rows = ({"layers": {"order": at, **row}} for at, row in enumerate(layers))
    return stored(daemon, file_of(first, *rows))[0]


def pair_of(daemon, base, test, **query):
    (pair,) = daemon.get("/compare", base=base, test=test, **query)["pairs"]
    if pair["speedup"]:
        assert sum(entry["delta_ns"] for entry in pair["accounting"]) == pair["delta_ns"]
    return pair


def matches(pair):
    return {
        (row["match"], tuple(sorted(row["base_names"])), tuple(sorted(row["test_names"])))
        for row in pair["rows"]
    }


def causes(pair):
    return {entry["cause"]: entry["delta_ns"] for entry in pair["accounting"] if entry["delta_ns"]}


def times(pair):
    return {row["name"]: (row["base_ns"], row["test_ns"]) for row in pair["rows"]}


def latency(ns):
    return {"latency_ns": {"median": ns, "mean": ns}}


def test_ranges_pair_renamed_kernels_over_unequal_iterations(cpu):
    base = trace(cpu, kernel(SGEMM, 900, "fc"), kernel(RELU, 100, "act"), kernel("trim", 40, "old"))
    test = trace(
        cpu,
        kernel(SOFTMAX, 30, "new"),
        kernel(CAST, 50, "fc"),
        kernel(HGEMM, 200, "fc"),
        kernel(RELU, 120, "act"),
        iterations=7,
    )
    pair = pair_of(cpu, base, test)
    assert matches(pair) == {
        ("layer", (SGEMM,), (HGEMM, CAST)),
        ("layer", (RELU,), (RELU,)),
        ("base_only", ("trim",), ()),
        ("test_only", (), (SOFTMAX,)),
    }
    assert causes(pair) == {
        "tactic_changed": -700,
        "conversions": 50,
        "work_removed": -40,
        "work_added": 30,
        "same_kernel_slower": 20,
    }
    top = pair["rows"][0]
    assert (top["name"], top["base_ns"], top["test_ns"], top["delta_ns"]) == ("fc", 900, 250, -650)
    assert (top["base_precision"], top["test_precision"]) == ("fp32", "fp16")
    assert (top["base_tensor_core"], top["test_tensor_core"]) == (False, True)
    assert (top["cause"], top["verdict"], top["test_launches"]) == ("tactic_changed", "faster", 2)
    assert top["speedup"] == {"value": 3.6, "low": None, "high": None}


@pytest.mark.parametrize(
    ("base", "test"),
    [
        (["a + b", "c"], ["a", "b + c"]),
        (["a || b"], ["a", "b"]),
        (["a+b"], ["b + a"]),
        (["PWN(PWN(a, b), c)"], ["PWN(a)", "b", "c"]),
        (["{ForeignNode[a...c]}"], ["a", "b", "c"]),
        (["PWN((Unnamed Layer* 3) [ElementWise], x)"], ["(Unnamed Layer* 3) [ElementWise]"]),
        (["a + b + c"], ["a + b", "c"]),
        (["/fc/MatMul_myl3_1"], ["/fc/MatMul_myl12_4"]),
    ],
)
def test_fused_names_pair_by_their_nodes(cpu, base, test):
    runs = [
        engine(cpu, layer("in", 5), *(layer(name, 100) for name in names), layer("out", 5))
        for names in (base, test)
    ]
    fused = matches(pair_of(cpu, *runs)) - {("layer", (name,), (name,)) for name in ("in", "out")}
    assert fused == {("sources", tuple(sorted(base)), tuple(sorted(test)))}


def test_metadata_names_the_nodes_and_a_copy_is_not_its_layer(cpu):
    copy = "Reformatting CopyNode for Input Tensor 0 to conv + relu"
    base = engine(cpu, layer("conv + relu", 100, CONV32), layer("__myl_Add_myl1_2", 9, sources="x"))
    test = engine(
        cpu,
        layer("__myl_AddMul_myl2_0", 9, sources="x\ny"),
        layer(copy, 7),
        layer("conv", 90, CONV32),
        layer("relu", 40),
    )
    pair = pair_of(cpu, base, test)
    assert matches(pair) == {
        ("sources", ("conv + relu",), ("conv", "relu")),
        ("sources", ("__myl_Add_myl1_2",), ("__myl_AddMul_myl2_0",)),
        ("test_only", (), (copy,)),
    }
    assert causes(pair) == {"fusion": 30, "conversions": 7}


def test_a_renumbered_export_pairs_by_shapes_and_not_by_equal_names(cpu):
    def build(numbers, tactic):
        shapes = [f"8x{16 << at}x28x28" for at in range(len(numbers))]
        rows = [layer(f"Conv_{n}", 100, tactic, shape=s) for n, s in zip(numbers, shapes)]
        return engine(cpu, *rows)

    pair = pair_of(cpu, build([0, 3, 6, 9, 12], CONV32), build([3, 6, 9, 12, 15], CONV16))
    assert matches(pair) == {
        ("operator", (f"Conv_{n}",), (f"Conv_{n + 3}",)) for n in range(0, 15, 3)
    }


@pytest.mark.parametrize("tactics", [(None, None), (CONV32, CONV16)])
def test_a_quantised_export_pairs_by_the_operators_in_its_names(cpu, tactics):
    def build(tactic, **rows):
        return engine(
            cpu, *(layer(n, ns, tactic if "Conv" in n else None) for n, ns in rows.items())
        )

    stem = "w + QuantizeLinear_7 + Conv_9 + MaxPool_12"
    base = {"Conv_0 + Relu_1": 500, "MaxPool_2": 90, "Conv_3": 100, "Softmax_4": 10}
    test = {"QuantizeLinear_2": 80, stem: 70, "Conv_22": 30, "Softmax_23": 10}
    pair = pair_of(cpu, build(tactics[0], **base), build(tactics[1], **test))
    assert matches(pair) == {
        ("sources", ("Conv_0 + Relu_1", "MaxPool_2"), (stem,)),
        ("order", ("Conv_3",), ("Conv_22",)),
        ("order", ("Softmax_4",), ("Softmax_23",)),
        ("test_only", (), ("QuantizeLinear_2",)),
    }
    changed = "tactic_changed" if tactics[0] else "layer_changed"
    assert causes(pair) == {changed: -500, "fusion": -90, "conversions": 80}


def test_a_layer_that_no_neighbour_took_over_is_removed_work(cpu):
    base = engine(cpu, layer("/a/Conv + /a/Relu", 500), layer("/b/Relu", 90))
    test = engine(cpu, layer("/a/Conv + /a/Relu", 500))
    assert causes(pair_of(cpu, base, test)) == {"work_removed": -90}


def test_a_rows_tactics_stay_the_same_when_its_longest_layer_is_another(cpu):
    base = engine(cpu, layer("a + b", 100, CONV32), layer("c", 99, SGEMM))
    test = engine(cpu, layer("a", 100, CONV32), layer("b + c", 105, SGEMM))
    assert causes(pair_of(cpu, base, test)) == {"same_kernel_slower": 6}


def test_quantising_layers_are_conversions_whatever_their_type(cpu):
    base = engine(cpu, layer("sum", 50, type="Add", shape="8x64"))
    test = engine(
        cpu,
        layer("in", 7, type="DynamicQuantizeLinear"),
        layer("/q/QuantizeLinear_1", 4, type="Scale"),
        layer("sum_quant", 30, type="QLinearAdd", shape="8x64"),
    )
    assert causes(pair_of(cpu, base, test)) == {"conversions": 11, "layer_changed": -20}


def test_a_range_is_split_into_nodes_only_as_an_engine_joins_them(cpu):
    def run(*names):
        return trace(cpu, *(kernel(f"k{name}", 10, name) for name in names), ordered=False)

    pair = pair_of(cpu, run("a+b", "x|y", "f(p + q)"), run("a+c", "x|z", "f(p + r)"))
    assert {row["match"] for row in pair["rows"]} == {"base_only", "test_only"}
    fused = trace(cpu, kernel(SGEMM, 900, "a + b + c"))
    split = trace(cpu, kernel(SGEMM, 900, "a + b"), kernel(RELU, 200, "c"))
    assert causes(pair_of(cpu, fused, split)) == {"fusion": 200}


def test_kernels_renamed_for_their_type_pair_around_an_inserted_one(cpu):
    base = trace(cpu, kernel("advect_f32", 100), kernel("diffuse", 200))
    test = trace(cpu, kernel("advect_f16", 50), kernel("extra", 500), kernel("diffuse_half", 90))
    assert causes(pair_of(cpu, base, test)) == {"tactic_changed": -160, "work_added": 500}


def test_an_operators_calls_pair_by_their_shapes(cpu):
    small, large = "[[8,16],[16,32]]", "[[8,32],[32,64]]"
    base = trace(
        cpu, kernel(SGEMM, 10, "aten::mm", shape=small), kernel(SGEMM, 90, "aten::mm", shape=large)
    )
    test = trace(
        cpu, kernel(HGEMM, 20, "aten::mm", shape=large), kernel(HGEMM, 12, "aten::mm", shape=small)
    )
    rows = pair_of(cpu, base, test)["rows"]
    assert [(row["match"], row["shape"], row["base_ns"], row["test_ns"]) for row in rows] == [
        ("operator", large, 90, 20),
        ("operator", small, 10, 12),
    ]


def test_launch_order_pairs_only_what_it_can_be_sure_of(cpu):
    def products(name, *sizes):
        return [kernel(f"{name}_{size}", size) for size in sizes]

    anchor = kernel(SOFTMAX, 5)
    base = [*products(SGEMM, 100, 200), anchor, *products(SGEMM, 300, 400)]
    test = [kernel(CAST, 1), *products(HGEMM, 90, 20), anchor, *products(HGEMM, 30, 40, 50)]
    pair = pair_of(cpu, trace(cpu, *base), trace(cpu, *test))
    assert {(row["match"], row["base_ns"], row["test_ns"]) for row in pair["rows"]} == {
        ("order", 100, 90),
        ("order", 200, 20),
        ("kernel", 5, 5),
        ("operation", 700, 120),
        ("test_only", 0, 1),
    }


def test_a_summary_pairs_by_name_then_function_then_class(cpu):
    def summary(element, *products):
        scale = kernel(f"void tiles::upscale<{element}, 4>({element}*)", 70)
        return trace(cpu, kernel(SOFTMAX, 5), scale, *products, ordered=False)

    base = summary("float", kernel(SGEMM, 800, launches=8))
    test = summary("half", kernel(SGEMM, 30, launches=2), kernel(HGEMM, 70, launches=6))
    pair = pair_of(cpu, base, test)
    assert {(row["match"], row["base_ns"], row["test_ns"]) for row in pair["rows"]} == {
        ("kernel", 5, 5),
        ("kernel", 70, 70),
        ("operation", 800, 100),
    }
    assert causes(pair) == {"tactic_changed": -700}


def test_more_launches_of_a_kernel_are_added_work_and_not_a_slower_kernel(cpu):
    runs = [trace(cpu, kernel(RELU, 100 * count, launches=count)) for count in (2, 5)]
    assert causes(pair_of(cpu, *runs)) == {"work_added": 300}


def test_a_range_around_a_whole_model_is_paired_within(cpu):
    def model(slow):
        rows = [kernel(f"step_{at}", 900 if at == slow else 100, "forward") for at in range(20)]
        return trace(cpu, *rows)

    runs = model(None), model(7)
    top = pair_of(cpu, *runs)["rows"][0]
    assert (top["test_names"], top["test_layers"], top["delta_ns"]) == (
        ["step_7"],
        ["forward"],
        800,
    )
    assert times(pair_of(cpu, *runs, group="layer")) == {"forward": (2000, 2800)}


def test_groups_tell_depthwise_from_pointwise_by_the_operators_shapes(cpu):
    def model(product, convolution, depthwise_ns):
        def call(name, ns, weight):
            return kernel(name, ns, "aten::cudnn_convolution", shape=f"[[8,32,14,14],{weight},[]]")

        return trace(
            cpu,
            call(convolution, depthwise_ns, "[32,1,3,3]"),
            call(product, 500, "[64,32,1,1]"),
            call(convolution, 200, "[64,32,3,3]"),
            kernel(RELU, 50, "aten::relu"),
        )

    runs = model(SGEMM, CONV32, 400), model(HGEMM, CONV32, 100)
    expected = {
        "operation": {
            "depthwise_conv": (400, 100),
            "pointwise_conv": (500, 500),
            "conv": (200, 200),
            "elementwise": (50, 50),
        },
        "layer": {"aten::cudnn_convolution": (1100, 800), "aten::relu": (50, 50)},
        "kernel": {CONV32: (600, 300), SGEMM: (500, 0), HGEMM: (0, 500), RELU: (50, 50)},
        "precision": {"fp32": (1100, 300), "fp16": (0, 500), "unknown": (50, 50)},
        "tensor_core": {"no_tensor_core": (1150, 350), "tensor_core": (0, 500)},
    }
    for group, rows in expected.items():
        assert times(pair_of(cpu, *runs, group=group)) == rows
    assert_refused(cpu.ask("/compare", base=runs[0], test=runs[1], group="layers"), 400, "layer")


def test_a_shortened_list_keeps_the_rest_in_its_last_row(cpu):
    names = ['say "hi"', "back\\slash", "tab\tand\x01", "long enough for a second word é\n"]
    runs = [
        trace(cpu, *(kernel(name, ns * (at + 1)) for at, name in enumerate(names)))
        for ns in (10, 20)
    ]
    pair = pair_of(cpu, *runs, rows=2)
    assert (times(pair), pair["row_count"]) == ({names[3]: (40, 80), "(other rows)": (60, 120)}, 4)
    assert pair["rows"][1]["base_names"] == names[2::-1]


def test_overlapping_streams_are_counted_once(cpu):
    def run(first_ns, second_ns, exposed_ns):
        rows = kernel(SGEMM, first_ns), kernel("ncclKernel_AllReduce", second_ns, net_ns=exposed_ns)
        return trace(cpu, *rows, idle_ns=0, copy_ns=0, **latency(first_ns + exposed_ns))

    assert causes(pair_of(cpu, run(1000, 1000, 0), run(1500, 1500, 0))) == {
        "same_kernel_slower": 500
    }
    assert causes(pair_of(cpu, run(1000, 200, 0), run(1000, 900, 0))) == {}
    assert causes(pair_of(cpu, run(1000, 600, 600), run(1000, 600, 0))) == {"overlap": -600}


def test_copies_and_idling_count_as_far_as_they_lengthen_an_iteration(cpu):
    def run(copy_ns, idle_ns, median_ns, mean_ns):
        totals = {"copy_ns": 4 * copy_ns, "idle_ns": 4 * idle_ns}
        typical = {"median": median_ns, "mean": mean_ns}
        return trace(cpu, kernel(SGEMM, 1000), latency_ns=typical, **totals)

    plain = run(0, 100, 1100, 1100)
    assert causes(pair_of(cpu, plain, run(300, 600, 1900, 1900))) == {"idle": 500, "copies": 300}
    hidden_copy, one_long_pause = run(300, 100, 1100, 1100), run(0, 9100, 1100, 10100)
    assert causes(pair_of(cpu, plain, hidden_copy)) == {}
    assert causes(pair_of(cpu, plain, one_long_pause)) == {}


def test_sums_over_two_gpus_are_halved_for_the_latency(cpu):
    fields = {"idle_ns": 0, "notes": {"devices": "Kernels ran on 2 GPUs."}}
    runs = [trace(cpu, kernel(SGEMM, 2 * ns), **latency(ns), **fields) for ns in (1000, 1400)]
    assert causes(pair_of(cpu, *runs)) == {"same_kernel_slower": 400}


def test_throughput_is_accounted_by_the_item(cpu):
    def run(batch, ns):
        fields = {"params": {"batch": batch}, "throughput": batch * 1e9 / ns, **latency(ns)}
        return trace(cpu, kernel(SGEMM, ns), **fields)

    pair = pair_of(cpu, run(8, 8000), run(32, 16000), metric="throughput")
    assert (causes(pair), times(pair)) == ({"same_kernel_faster": -500}, {SGEMM: (8000, 16000)})


def test_a_traces_layers_are_the_kernel_time_within_its_ranges(cpu):
    def run(ns):
        rows = [kernel(SGEMM, ns, "fc"), kernel(RELU, 500)]
        first = head(source="import", iterations=1, kernel_ns=ns + 500, launches=2)
        lines = [*({"kernels": row} for row in rows), {"layers": layer("fc", ns)}]
        return stored(cpu, file_of(first, *lines))[0]

    pair = pair_of(cpu, run(400), run(100), metric="layers")
    assert (pair["speedup"]["value"], causes(pair)) == (4, {"same_kernel_faster": -300})
    against_engine = pair_of(cpu, run(400), engine(cpu, layer("fc", 100)))
    assert against_engine["verdict"] == "incomparable"
    assert "44 % of base's work" in against_engine["findings"][0]["message"]


def test_rows_in_other_units_or_with_gaps_explain_nothing(cpu):
    whole = trace(cpu, kernel(SGEMM, 9000), iterations=None, **latency(200))
    steps = trace(cpu, kernel(SGEMM, 100), **latency(100))
    pair = pair_of(cpu, steps, whole)
    assert (causes(pair), pair["rows"][0]["delta_ns"]) == ({"unexplained": 100}, None)
    assert pair["rows_per"] == {"base": "iteration", "test": "capture"}
    assert "rows_not_comparable" in codes(pair)
    cut = trace(cpu, kernel(RELU, 10), capture="truncated", **latency(200))
    assert causes(pair_of(cpu, steps, cut)) == {"unexplained": 100}
    partial = {"notes": {"layers": "They may be only a part of the model's."}}
    some = engine(cpu, layer("a", 10, SGEMM), **partial, **latency(100))
    more = engine(cpu, layer("a", 30, SGEMM), layer("b", 50, SGEMM), **partial, **latency(200))
    assert causes(pair_of(cpu, some, more)) == {"same_kernel_slower": 20, "unexplained": 80}


def test_plans_without_times_still_show_their_tactics(cpu):
    runs = [engine(cpu, layer("conv", None, tactic)) for tactic in (CONV32, CONV16)]
    (row,) = pair_of(cpu, *runs)["rows"]
    assert (row["base_tactic"], row["test_tactic"]) == (CONV32, CONV16)
    assert (row["base_ns"], row["delta_ns"], row["cause"]) == (None, None, "tactic_changed")


SET_UP = kernel("init_weights", 5, launches=3)


@pytest.mark.parametrize(
    ("base", "test", "unequal"),
    [
        ([(SGEMM, 68), (RELU, 34)], [(SGEMM, 60), (RELU, 30), ("one_more", 1)], True),
        ([(SGEMM, 100), (CONV32, 50)], [(HGEMM, 50), (CONV16, 25)], True),
        ([(SGEMM, 100), (CONV32, 50)], [(HGEMM, 100), (CONV16, 50), (CAST, 400)], False),
        ([(SGEMM, 100), (RELU, 20)], [(SGEMM, 100), (RELU, 60)], False),
        ([(CONV32, 50)], [(CONV16, 50), (CONV16 + "_second_half", 50)], False),
        ([("advect", 40), ("diffuse", 20)], [("advect_v2", 80), ("diffuse_v2", 40)], True),
        ([("advect", 40), ("diffuse", 40)], [("both_at_once", 40)], False),
    ],
)
def test_whole_captures_must_hold_equal_work(cpu, base, test, unequal):
    def capture(counts):
        rows = [kernel(name, 1000 * count, launches=count) for name, count in counts]
        return trace(cpu, *rows, SET_UP, iterations=None)

    pair = pair_of(cpu, capture(base), capture(test))
    assert (pair["verdict"] == "incomparable") == unequal
    if unequal:
        assert f"{base[0][1]} and {test[0][1]} times" in pair["findings"][0]["message"]


def test_steps_without_kernels_are_compared_only_on_request(cpu):
    full = trace(cpu, kernel(SGEMM, 900), **latency(1000))
    empty = trace(cpu, capture="empty", **latency(10))
    pair = pair_of(cpu, full, empty)
    assert (pair["verdict"], codes(pair)[0]) == ("incomparable", "not_comparable")
    assert "test run's capture holds no kernels" in pair["findings"][0]["message"]
    assert pair_of(cpu, empty, full)["verdict"] == "incomparable"
    assert pair_of(cpu, full, empty, metric="latency")["speedup"]["value"] == pytest.approx(100)


def test_steps_that_do_not_wait_for_the_gpu_are_not_the_default_metric(cpu):
    def run(gpu_ms, step_ms):
        busy = {"busy_ns": 4_000_000 * gpu_ms, **latency(1_000_000 * step_ms)}
        return trace(cpu, kernel(SGEMM, 1_000_000 * gpu_ms), **busy)

    pair = pair_of(cpu, run(10, 11), run(70, 10))
    assert (pair["metric"], pair["verdict"], codes(pair)[0]) == ("kernel", "slower", "implausible")
    assert pair_of(cpu, run(10, 11), run(12, 10))["metric"] == "latency"


def test_a_long_compilation_is_mentioned(cpu):
    def run(seconds):
        return engine(cpu, figures={"compile_ns": int(seconds * 1e9)}, **latency(100))

    (finding,) = pair_of(cpu, run(1), run(5))["findings"]
    assert finding["message"].endswith("takes 1.00 s against 5.00 s to compile.")
    assert codes(pair_of(cpu, run(3), run(5))) == codes(pair_of(cpu, run(0.1), run(0.9))) == []
