"""Whatever a user writes in a label stays text: in the store, in reports and on a terminal."""

import csv
import io
import json
import re

import pytest

from contract import heads
from jobs import instant

LABELS = {
    "sql": "x'); DROP TABLE runs; --",
    "o'key": "%_",
    "quotes": 'say "hi"',
    "commas": "a,b=c",
    "slash": "C:\\new\\",
    "formula": "=SUM(A1:A9)",
    "at": "@SUM(1)",
    "plus": "+1+1",
    "markup": "<b>x</b> | [a](b) `c` *d*",
    "lines": "one\ntwo",
    "escapes": "\x1b[31mred\x07\x9b2J",
    "format": "%s%n%d",
    "unicode": "größe 速度 🙂",
}
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
SIDES = {"base": "side=base", "test": "side=test", "on": ",".join(LABELS)}


@pytest.fixture(scope="module", autouse=True)
def runs(cpu):
    """Two pairs, as a report shows only the keys that differ among its pairs."""
    plain = dict.fromkeys(LABELS, "plain")
    return [
        cpu.measure(instant(labels={**labels, "side": side}))[0]
        for labels in (LABELS, plain)
        for side in ("base", "test")
    ]


def escaped(text):
    return text.replace("\\", "\\\\").replace(",", "\\,")


def test_labels_come_back_unchanged(runs):
    assert runs[0]["labels"] == {**LABELS, "side": "base"}


@pytest.mark.parametrize("key", LABELS)
def test_a_selector_matches_the_exact_text(cpu, runs, key):
    found = cpu.items("/runs", where=f"{key}={escaped(LABELS[key])}")
    assert {run["id"] for run in found} == {runs[0]["id"], runs[1]["id"]}


@pytest.mark.parametrize("where", ["sql=' OR '1'='1", "sql=%", "sql=plai_", "' OR 1 --=plain"])
def test_a_selector_is_neither_sql_nor_a_pattern(cpu, where):
    assert cpu.items("/runs", where=where) == []


def test_numbers_and_booleans_are_labels_too(cpu):
    (run,) = cpu.measure(instant(labels={"build": 7, "share": 0.5, "nightly": True}))
    assert cpu.items("/runs", where="build=7,share=0.5,nightly=true") == heads([run])


def test_csv_keeps_cells_whole_and_formulas_inert(cpu):
    text = cpu.ask("/compare", format="csv", **SIDES).body.decode()
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert len(rows) == 2
    (row,) = (row for row in rows if row["sql"] != "plain")
    assert row["verdict"] == "incomparable"
    for key in set(LABELS) - {"escapes"}:
        assert row[key] == ("'" if LABELS[key][0] in "=@+" else "") + LABELS[key]


def test_markdown_keeps_its_table_and_shows_no_markup(cpu):
    text = cpu.ask("/compare", format="md", **SIDES).body.decode()
    assert not CONTROL.search(text)
    assert "SUM(A1:A9)" in text
    live = re.sub(r"\\.", "", text)
    assert not set(live) & set("<[`*")
    rows = [line for line in live.splitlines() if line.startswith("|")]
    assert len(rows) >= 4
    assert len({row.count("|") for row in rows[:4]}) == 1


COMPARE = ["compare", SIDES["base"], SIDES["test"], "--on", SIDES["on"]]


@pytest.mark.parametrize(
    "args",
    [["runs"], ["jobs"], ["jobs", 1], ["show", 1], COMPARE, [*COMPARE, "--format", "csv"]],
    ids=["runs", "jobs", "job", "show", "compare", "compare as CSV"],
)
def test_the_client_prints_no_control_characters(shared_lab, cpu, args):
    output = shared_lab.client(cpu, *args).stdout
    assert LABELS["format"] in output and LABELS["unicode"] in output
    assert not CONTROL.search(output)


def test_the_clients_json_is_exact(shared_lab, cpu):
    shown = json.loads(shared_lab.client(cpu, "show", 1, "--json").stdout)
    assert shown["labels"] == {**LABELS, "side": "base"}


def test_an_error_that_quotes_the_user_prints_no_control_characters(shared_lab, cpu):
    result = shared_lab.client(cpu, "submit", "gemm", "precision=\x1b[31mred")
    assert "red" in result.stderr
    assert not CONTROL.search(result.stderr)
