"""A comparison on a terminal, as Markdown and as CSV."""

import csv
import io
import re
import uuid

import pytest

from runfiles import file_of, head, stored

SGEMM, HGEMM = "ampere_sgemm_128x64_nn", "ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_nn"
CAST = "void at::vectorized_elementwise_kernel<4, at::float16_copy_kernel_cuda>(int)"
MS = 1_000_000


def run(*kernels, **fields):
    """The lines of a run of one iteration. A kernel is its name, its time and its layer."""
    rows = [
        {"kernels": {"name": name, "total_ns": ns, "layer": layer, "launches": 1}}
        for name, ns, layer in sorted(kernels, key=lambda kernel: -kernel[1])
    ]
    totals = {"kernel_ns": sum(kernel[1] for kernel in kernels), "launches": len(kernels)}
    return [head(source="import", iterations=1, **(totals if kernels else {}), **fields), *rows]


def pair(daemon, base, test):
    return dict(zip(("base", "test"), stored(daemon, file_of(*base, *test)), strict=True))


def sweep(daemon, points, test_run):
    name = uuid.uuid4().hex
    lines = []
    for point in points:
        fields = {"params": point, "labels": {"sweep": name, "side": "base"}}
        lines += run((SGEMM, 4 * MS, "fc"), **fields)
        lines += test_run(point, {**fields, "labels": {"sweep": name, "side": "test"}})
    stored(daemon, file_of(*lines))
    return {"base": "side=base", "test": "side=test", "where": f"sweep={name}"}


@pytest.fixture(scope="module")
def terminal(shared_lab, cpu):
    def show(sides, **options):
        rest = {**{key: sides[key] for key in sides.keys() - {"base", "test"}}, **options}
        flags = [f"--{key}={value}" for key, value in rest.items()]
        result = shared_lab.client(cpu, "compare", sides["base"], sides["test"], *flags)
        lines = result.stdout.splitlines()
        assert lines, result.stderr
        assert max(map(len, lines)) <= 100 and (len(lines) <= 40 or "rows" in options)
        assert lines[-1].startswith("Verdict: ")
        return result.stdout

    return show


def markdown(daemon, sides, **query):
    return daemon.ask("/compare", format="md", **sides, **query).body.decode()


def sheet(daemon, sides, **query):
    text = daemon.ask("/compare", format="csv", **sides, **query).body.decode()
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert len(set(header)) == len(header)
    return [dict(zip(header, row, strict=True)) for row in rows]


def prose(text):
    return " ".join(text.split())


def cells(text, first):
    (line,) = (line for line in text.splitlines() if line.strip().startswith(first + "  "))
    return re.split(r" {2,}", line.strip())[1:]


@pytest.fixture(scope="module")
def model(cpu):
    """10 ms, less 6 for another tactic, plus 1 for a cast."""
    rest = [(f"untouched_{at}", MS // 50, f"block{at}") for at in range(100)]
    return pair(
        cpu,
        run((SGEMM, 8 * MS, "fc"), *rest, params={"precision": "fp32", "batch": 8}),
        run(
            (HGEMM, 2 * MS, "fc"),
            (CAST, MS, "cast"),
            *rest,
            params={"precision": "fp16", "batch": 8},
        ),
    )


@pytest.fixture(scope="module")
def many(cpu):
    """Test wins from 100 channels on, and runs out of memory at the last point."""

    def test_run(point, fields):
        if point["channels"] == 300:
            return run(status="out_of_memory", reason="no room", **fields)
        ns = (
            3 * MS - point["channels"] * 1000
            if point["channels"] >= 100
            else 5 * MS + point["channels"] * 10000
        )
        return run((HGEMM, ns, "fc"), **fields)

    return sweep(cpu, [{"channels": at} for at in range(1, 301)], test_run)


def test_one_pair_says_what_was_compared_and_the_verdict(terminal, model):
    text = terminal(model)
    assert text.splitlines()[:3] == [
        "batch=8",
        f"base  run {model['base']}: precision=fp32",
        f"test  run {model['test']}: precision=fp16",
    ]
    assert (
        "Test is 2.000x faster than base (no interval, from a single capture a side): "
        "summed kernel time goes from 10.0 ms to 5.00 ms."
    ) in prose(text)
    assert text.endswith("\nVerdict: faster, 2.000x\n")


def test_the_waterfall_leads_from_base_to_test(terminal, model):
    steps = re.findall(r"^(.{22}) *(\S+ ms) +(?:\S+ %)? +([#+-]+)$", terminal(model), re.M)
    assert [(label.strip(), time, bar) for label, time, bar in steps] == [
        ("base", "10.0 ms", "#" * 48),
        ("tactic changed", "-6.00 ms", "-" * 29),
        ("conversions", "+1.00 ms", "+" * 5),
        ("test", "5.00 ms", "#" * 24),
    ]
    base, saved, added, test = (
        line for line in terminal(model).splitlines() if line[-3:] in ("###", "---", "+++")
    )
    assert (len(saved), saved.index("--"), len(added)) == (len(base), added.index("++"), len(test))


def test_the_top_rows_and_the_rest_add_up(terminal, model):
    text = terminal(model)
    assert cells(text, "fc") == [
        "layer",
        "8.00 ms",
        "2.00 ms",
        "-6.00 ms",
        "4.000x",
        "tactic changed",
    ]
    assert cells(text, "cast") == ["test only", "1.00 ms", "+1.00 ms", "conversions"]
    left, time = re.search(r"^(\d+) more \(--rows 102\) +(\S+) ms", text, re.M).groups()
    assert int(left) + len(re.findall(r"^block\d+ ", text, re.M)) == 100
    assert float(time) == pytest.approx(int(left) / 50)
    assert len(re.findall(r"^block\d+ ", terminal(model, rows=102), re.M)) == 100


def test_findings_keep_their_rank_and_next_steps(terminal, cpu, model):
    (found,) = (each["findings"] for each in cpu.get("/compare", **model)["pairs"])
    text = prose(terminal(model, rows=3))
    places = [text.index(f"{each['message']} Next: {each['next']}") for each in found]
    assert places == sorted(places)
    listed = sheet(cpu, model, part="findings")
    assert [(row["code"], row["message"]) for row in listed] == [
        (each["code"], each["message"]) for each in found
    ]


def test_groups_have_shares(terminal, model):
    assert cells(terminal(model, group="operation"), "gemm") == [
        "8.00 ms",
        "80.0 %",
        "2.00 ms",
        "40.0 %",
        "-6.00 ms",
        "4.000x",
    ]


def test_one_call_shows_tactics_rates_and_tensor_cores(terminal, cpu):
    sides = pair(
        cpu,
        run((SGEMM, 4 * MS, None), tactic="algo 1", tflops=12.5),
        run((HGEMM, MS, None), tactic="algo 6", tflops=50),
    )
    text = prose(terminal(sides))
    assert f"base 12.5 TFLOP/s, no tensor cores, tactic algo 1, longest kernel {SGEMM}" in text
    assert f"test 50 TFLOP/s, on tensor cores, tactic algo 6, longest kernel {HGEMM}" in text


def test_an_incomparable_pair_has_its_reason_and_no_ratio(terminal, cpu):
    text = terminal(pair(cpu, run((SGEMM, MS, "fc")), run(status="failed", reason="it crashed")))
    assert "Test and base are incomparable" in text and "it crashed" in prose(text)
    assert text.count("BLOCKER") == 1 and not re.search(r"\dx\b|###", text)


def test_runs_without_rows_say_so(terminal, cpu):
    sides = pair(cpu, *(run(capture="untraced", latency_ns={"median": ns}) for ns in (MS, 2 * MS)))
    text = prose(terminal(sides))
    assert "Test is 2.000x slower than base (speed-up 0.500x," in text
    assert "Neither run lists kernels or layers" in text and "###" not in text


def test_hundreds_of_pairs_fit_a_screen(terminal, many):
    text = terminal(many)
    shown = [
        int(at) for at in re.findall(r"^ +(\d+) .* (?:faster|slower|incomparable)", text, re.M)
    ]
    assert (shown[:2], shown[-1]) == ([300, 99], 299)
    assert f"{300 - len(shown)} more pairs" in text and "out of memory" in text
    assert re.search(r"Test wins when channels >= 100\b.* right at \d", prose(text))
    assert "bool test_wins = channels >= 100" in text
    assert "The winner changes along channels" in prose(text)
    assert text.endswith("(200 faster, 99 slower, 1 incomparable)\n")
    everything = terminal(many, rows=300)
    assert len(re.findall(r"^ +\d+ .*x  (?:faster|slower)", everything, re.M)) == 299


def test_the_findings_of_many_pairs_are_summed_up(terminal, cpu):
    def fails(point, fields):
        status = "out_of_memory" if point["m"] > 2 else "failed"
        return run(status=status, reason=f"at {point['m']}", **fields)

    text = prose(terminal(sweep(cpu, [{"m": m} for m in (2, 3, 4, 5)], fails)))
    assert text.count("BLOCKER") == 2
    assert "BLOCKER At m=2: " in text and "BLOCKER In 3 of 4 pairs, as at m=3: " in text


def test_markdown_leads_with_the_verdict_and_folds_long_parts(cpu, model, many):
    text = markdown(cpu, model)
    assert text.startswith("### Test is 2.000x faster than base\n")
    order = ["| faster | single |", "```text\nbase ", "| fc | layer |", "<details>", "Verdict: "]
    assert [text.index(part) for part in order] == sorted(text.index(part) for part in order)
    text = markdown(cpu, many)
    assert len(re.findall(r"^\| \d+ \|", text, re.M)) == 300
    assert text.count("<details>") == text.count("</details>") == 1
    assert "```c\nbool test_wins = channels >= 100" in text


def test_names_stay_text_in_markdown(cpu):
    names = [
        "a|b <i>c</i>",
        "`d` *e* _f_",
        "@team #12 GH-3",
        "[g](https://x.example)",
        "www.x.example :tada:",
        "h\n# i",
    ]
    sides = pair(
        cpu,
        *(run(*((name, ns + at, name) for at, name in enumerate(names))) for ns in (MS, 2 * MS)),
    )
    text = markdown(cpu, sides)
    read = re.sub(r"\\(.)", r"\1", text.replace("&NoBreak;", ""))
    assert all(f"| {prose(name)} | layer |" in read for name in names)
    assert not re.search(r"@\w|#\d|GH-\d|://|www\.|:tada:", text)
    live = re.sub(r"\\.|</?details>|</?summary>|```", "", text)
    assert not set(live) & set("<[`*")
    assert {line.count("|") for line in live.splitlines() if "| layer |" in line} == {8}


def test_csv_of_pairs_keeps_its_first_columns(cpu, many):
    rows = sheet(cpu, many, on="channels")
    assert ",".join(rows[0]).startswith(
        "channels,arm,base,test,metric,evidence,verdict,base_ns,test_ns,delta_ns,speedup,low,high,"
        "base_status,test_status,base_tactic,test_tactic,"
    )
    by_point = {row["channels"]: row for row in rows}
    assert len(by_point) == 300
    assert (by_point["100"]["largest_cause"], by_point["100"]["largest_cause_ns"]) == (
        "tactic_changed",
        "-1100000",
    )
    assert (by_point["300"]["first_finding"], by_point["300"]["speedup"]) == ("not_comparable", "")


def test_csv_lists_all_rows_and_causes_as_numbers(cpu, model):
    rows = sheet(cpu, model, part="rows")
    assert (len(rows), sum(int(row["delta_ns"]) for row in rows)) == (102, -5 * MS)
    assert [row["test_names"] for row in rows[:2]] == [HGEMM, CAST]
    assert {row["cause"]: row["delta_ns"] for row in sheet(cpu, model, part="accounting")} == {
        "tactic_changed": "-6000000",
        "conversions": "1000000",
        "unexplained": "0",
    }
    assert sheet(cpu, model, group="operation")[0]["name"] == "gemm"


def test_csv_keeps_text_from_becoming_a_formula_a_number_or_a_date(cpu):
    marked = [
        "=1+1",
        "+1",
        "-5",
        "@a",
        " =1",
        "007",
        "1e5",
        "570.10",
        "2:4",
        "3/4",
        "2026-03-01",
        "Mar-1",
        "1,000",
        "1234567890123456789",
    ]
    plain = ["570", "0.5", "12.4.1", "fp16", "e5m2", "1x3x224", "may", "conv-1"]
    kernels = [(name, MS, name) for name in [*marked, *plain, "\tx", "é" * 20000]]
    sides = pair(cpu, run(*kernels), run(*kernels))
    names = {row["name"] for row in sheet(cpu, sides, part="rows")}
    assert {name for name in names if name[0] == "'"} == {"'=1+1", "'@a", "' =1", "' x"}
    assert names > {"-5", *marked[5:], *plain}
    names = {row["name"] for row in sheet(cpu, sides, part="rows", guard="all")}
    (long,) = (name for name in names if "é" in name)
    assert names - {long} == {*plain, *("'" + name for name in marked), "' x"}
    assert len(long) <= 32767 and long.endswith("é...")


def test_csv_tells_a_key_from_a_column_of_the_same_name(cpu):
    sides = sweep(cpu, [{"shape": "static"}], lambda _, fields: run((HGEMM, MS, "fc"), **fields))
    (row,) = sheet(cpu, sides, part="rows")
    assert (row["key.shape"], row["shape"]) == ("static", "")
