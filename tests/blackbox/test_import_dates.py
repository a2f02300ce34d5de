"""When an imported run was measured."""

import datetime

import pytest

from contract import assert_refused
from nightly import run, series, warnings
from runfiles import export, file_of, stored, upload


def table(name):
    return f"workload,latency_ms\n{name},10\n".encode()


def dating(daemon, run_id):
    head = daemon.get(f"/runs/{run_id}")
    return head["measured_at"], head["undated"]


def test_an_import_without_a_date_says_so(cpu, shared_lab):
    (first,) = stored(cpu, table("undated"))
    assert dating(cpu, first)[1] is True
    assert "undated" in warnings(series(cpu, "workload=undated")[0])
    assert "time of its import" in shared_lab.client(cpu, "show", first).stdout
    assert b'"undated":true' in export(cpu, first)


def test_the_client_gives_a_date(cpu, shared_lab):
    (shared_lab.folder / "a.csv").write_bytes(table("flag"))
    result = shared_lab.client(cpu, "import", "a.csv", "--date", "2024-03-01T12:00:00+02:00")
    assert result.returncode == 0, result.stderr
    (head,) = cpu.items("/runs", where="workload=flag,until=2024-03-02")
    assert dating(cpu, head["id"]) == ("2024-03-01T10:00:00.000000Z", None)


def test_the_same_file_is_one_run_a_date(cpu):
    (first,) = stored(cpu, table("again"), {"date": "2024-03-01"})
    same = upload(cpu, table("again"), {"date": "2024-03-01T01:00:00+01:00"}).json()
    assert same == {"runs": [first], "warnings": ["1 run is already stored"]}
    for query in ({"date": "2024-03-02"}, {}):
        other = upload(cpu, table("again"), query).json()
        assert other["runs"] != [first] and "with another date" in other["warnings"][0]
    assert series(cpu, "workload=again")[0]["point_count"] == 3


def test_a_given_date_outranks_the_files(cpu):
    reply = upload(cpu, file_of(run("own", 0, 5)), {"date": "2023-05-06"}).json()
    assert "replaces the file's own" in reply["warnings"][0]
    assert dating(cpu, reply["runs"][0]) == ("2023-05-06T00:00:00.000000Z", None)


def test_a_row_whose_date_is_none_is_kept_and_undated(cpu):
    reply = upload(
        cpu, b"date,latency_ms\n2024-02-03 04:05:06,1\n03/02/24,2\n2200-01-01,3\n"
    ).json()
    assert dating(cpu, reply["runs"][0]) == ("2024-02-03T04:05:06.000000Z", None)
    assert [dating(cpu, each)[1] for each in reply["runs"][1:]] == [True, True]
    assert "not a date" in reply["warnings"][0] and "future" in reply["warnings"][1]


@pytest.mark.parametrize("text", ["yesterday", "2024-02-30", "1969-12-31", "1709251200", None])
def test_a_date_that_cannot_be_is_refused(cpu, text):
    soon = datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=2)
    reply = upload(cpu, table("refused"), {"date": text or soon.isoformat()})
    assert_refused(reply, 400, "date", "not a date" if text else "future")
    assert cpu.items("/runs", where="workload=refused") == []
