"""When and where layers switched their tactics."""

import pytest

from nightly import date, differences, run, store


@pytest.fixture(scope="module")
def switched(cpu):
    """On host a, conv1 switches with TensorRT on night 5, whose run has a spike, and back on 9."""
    lines = []
    for host in "ab":
        for night in range(12):
            new = host == "a" and 5 <= night < 9
            own = {"environment": {"tensorrt": "10.9" if new else "10.3"}, "labels": {"n": night}}
            lines.append(run("engine", night, 1e6, host=host, device_uuid=f"GPU-{host}", **own))
            ns = (900 if night == 5 else 300) if new else 200
            if night != 4:
                tactic = "gemm" if new else "winograd"
                lines.append({"layers": {"name": "conv1", "tactic": tactic, "mean_ns": ns}})
            lines.append({"layers": {"name": "fc", "tactic": "plain", "mean_ns": 50}})
    return store(cpu, lines)


def test_a_switch_has_its_place_times_and_circumstances(cpu, switched):
    (history,) = cpu.items("/tactics/history", where="workload=engine")
    (layer,) = history["layers"]
    assert (layer["name"], layer["tactic"], layer["since"]) == ("conv1", "winograd", date(9))
    there, back = layer["switches"]
    sides = [
        (there[s]["tactic"], there[s]["run"], there[s]["time_ns"]) for s in ("before", "after")
    ]
    assert sides == [("winograd", switched[3], 200), ("gemm", switched[5], 300)]
    assert (there["after"]["device"]["host"], there["percent"]) == ("a", 50)
    assert differences(there) == {"env.tensorrt": ("10.3", "10.9")}
    assert back["after"]["at"] == date(9)
    assert cpu.request("GET", there["compare"]).status == 200


@pytest.mark.parametrize("route", ["history", "switched"])
def test_devices_are_not_pooled(cpu, route):
    assert cpu.ask(f"/tactics/{route}", per="model").status == 400


def test_a_named_layer_is_shown_where_it_never_switched(cpu, switched):
    found = cpu.items("/tactics/history", where="workload=engine", layer="conv1")
    assert [each["layers"][0]["switch_count"] for each in found] == [2, 0]
    assert cpu.items("/tactics/history", where="workload=engine", layer="conv2") == []


def test_a_built_in_workload_has_its_own_tactic_and_the_latest_switch_is_first(cpu, switched):
    lines = [run("own", 20 + n, 1000 + 500 * (n > 2), tactic="ab"[n > 2]) for n in range(6)]
    store(cpu, [*lines, run("own", 27, None, status="failed", tactic="c")])
    (history,) = cpu.items("/tactics/history", where="workload=own")
    (change,) = history["layers"][0]["switches"]
    assert (change["before"]["time_ns"], change["after"]["time_ns"]) == (1000, 1500)
    first = cpu.get("/tactics/switched", limit=1)
    second = cpu.get("/tactics/switched", limit=1, cursor=first["next"])
    found = [
        (each["layer"], each["series"], each["switches"])
        for each in first["items"] + second["items"]
    ]
    assert (found, second["next"], second["complete"]) == (
        [("own", 1, 1), ("conv1", 1, 2)],
        None,
        True,
    )


def test_the_client_lists_switches(cpu, shared_lab, switched):
    def printed(*flags):
        result = shared_lab.client(cpu, "tactics", "workload=engine", *flags)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert "2024-01-06 on a: winograd -> gemm, 200 ns to 300 ns (+50.0 %)" in printed()
    assert "with env.tensorrt from 10.3 to 10.9" in printed()
    assert printed("--summary").splitlines()[1].split()[:3] == ["conv1", "1", "2"]
    assert ",conv1," in printed("--format", "csv").splitlines()[2]
    assert printed("--layer", "conv2").startswith("No run")
