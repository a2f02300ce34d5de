"""The routes, their lists and their errors. contract.py checks each reply against openapi.json."""

import re
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

import onnxfiles
from alerting import EAGER, checked, nights
from boards import new_board, save, send
from contract import assert_refused
from harness import API
from jobs import instant, post, quick
from test_dashboard import dashboard_parts


@pytest.fixture(scope="module")
def done(cpu):
    return cpu.run(quick(sweep={"m": [32, 64]}, compare=[{}, {"n": 32}]))


@pytest.fixture(scope="module")
def others(cpu, done):
    return [cpu.run(instant()) for _ in range(3)]


def pages(daemon, path, limit):
    page = daemon.get(path, limit=limit)
    for _ in range(100):
        yield page["items"]
        if page["next"] is None:
            return
        page = daemon.get(path, limit=limit, cursor=page["next"])
    pytest.fail("the list does not end")


def test_the_description_is_openapi_3_1(cpu):
    OpenAPIV31SpecValidator(cpu.get("/openapi.json")).validate()


def test_the_description_has_the_promised_routes(cpu):
    described = {(m, p) for p, methods in cpu.description["paths"].items() for m in methods}
    reads = "openapi.json devices workloads compare jobs jobs/{id} jobs/{id}/log"
    reads += " jobs/{id}/comparison runs runs/{id} runs/{id}/kernels runs/{id}/tactics"
    assert described >= {("get", f"{API}/{path}") for path in reads.split()}
    assert described >= {("post", API + "/jobs"), ("post", API + "/jobs/{id}/cancel")}
    assert ("get", "/healthz") in described


def test_every_described_get_answers(lab):
    cpu = lab.start(*EAGER)
    done = cpu.run(quick(compare=[{}, {}]))
    model = cpu.request("POST", API + "/models", onnxfiles.dense()).json()["id"]
    part = dashboard_parts(cpu)[0]
    board = new_board(cpu, "nightly")
    saved = save(cpu, board, "first", job=done["id"])
    send(cpu, "POST", "/baselines", {"name": "good", "selector": f"job={done['id']}"})
    send(cpu, "POST", "/schedules", {"name": "rare", "cron": "0 0 29 2 *", "job": done["spec"]})
    checked(lab, cpu, *nights(0, 20), *nights(20, 10, 1.2))
    for template in (path for path, item in cpu.description["paths"].items() if "get" in item):
        path = template.replace("jobs/{id}", f"jobs/{done['id']}")
        path = re.sub("(nodes|schedules|alerts)/{id}", r"\1/1", path)
        path = path.replace("baselines/{id}", "baselines/good").replace(
            "/cron", "/cron?cron=@daily"
        )
        path = path.replace("runs/{id}", f"runs/{done['runs'][0]}")
        path = path.replace("models/{id}", f"models/{model}")
        path = path.replace("boards/{id}", f"boards/{board}")
        path = path.replace("board-items/{id}", f"board-items/{saved}")
        path = path.replace("suites/{id}", "suites/shapes").replace("/static/{id}", f"/{part}")
        if path.endswith("/compare"):
            path += "?base={}&test={}".format(*done["runs"])
        if path.endswith("/classify"):
            path += "?name=gemm"
        reply = cpu.request("GET", path)
        assert reply.status == 200, path
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert "Access-Control-Allow-Origin" not in reply.headers


def test_health_takes_head_and_a_cache_buster(cpu):
    assert cpu.request("GET", "/healthz?t=1").json() == {"status": "ok"}
    assert cpu.request("HEAD", "/healthz").status == 200


def test_devices_say_what_runs_and_why_the_rest_does_not(cpu):
    devices = cpu.items("/devices")
    assert [device["name"] for device in devices if device["available"]] == ["cpu"]
    assert all(device["uuid"] and device["model"] for device in devices)
    assert all(device["available"] or device["reason"] for device in devices)


def test_workloads_list_parameters_and_limits(cpu):
    (gemm,) = (item for item in cpu.items("/workloads") if item["name"] == "gemm")
    params = {param["name"]: param for param in gemm["params"]}
    assert set(params) == {"m", "n", "k", "batch", "precision", "sparsity", "tactic", "cache"}
    assert params["precision"]["enum"] == ["fp32", "tf32", "fp16", "bf16", "fp8", "int8"]
    (support,) = (device for device in gemm["devices"] if device["name"] == "cpu")
    assert gemm["available"] and support["available"]
    assert support["unsupported"]["sparsity=2:4"]


def test_a_submission_is_accepted_with_its_location(cpu):
    reply = post(cpu, instant())
    assert reply.status == 202
    assert cpu.request("GET", reply.headers["Location"]).json()["uuid"] == reply.json()["uuid"]
    assert cpu.wait(reply.json()["id"])["state"] == "succeeded"


def test_a_finished_job(done):
    assert (done["state"], done["error"], done["device"]) == ("succeeded", None, "cpu")
    assert (done["progress"], done["points"], done["points_done"]) == (1, 2, 2)
    assert (len(done["runs"]), done["attempts"]) == (4, 1)
    assert done["created_at"] <= done["started_at"] <= done["finished_at"]


def test_a_jobs_spec_fits_the_request_schema_and_can_be_sent_again(cpu, others):
    spec = others[0]["spec"]
    validator = cpu.validator({"$ref": "#/components/schemas/JobRequest"})
    validator.validate(spec)
    assert not validator.is_valid({**spec, "params": {"m": 0}})
    assert not validator.is_valid({**spec, "colour": "red"})
    assert cpu.run(spec)["spec"] == spec


@pytest.mark.parametrize(
    "template",
    ["/jobs", "/runs", "/jobs/{job}/log", "/runs/{run}/rounds", "/runs/{run}/tactics", "/devices"],
)
@pytest.mark.parametrize("limit", [1, 2])
def test_pages_add_up_to_the_list(cpu, done, others, template, limit):
    path = template.format(job=done["id"], run=done["runs"][0])
    *full, last = pages(cpu, path, limit)
    assert all(len(page) == limit for page in full)
    assert 1 <= len(last) <= limit
    assert [item for page in [*full, last] for item in page] == cpu.items(path)


@pytest.mark.parametrize("path", ["/jobs", "/runs"])
def test_a_cursor_is_not_moved_by_new_items(cpu, others, path):
    before = cpu.items(path)
    assert [item["id"] for item in before] == sorted((item["id"] for item in before), reverse=True)
    first = cpu.get(path, limit=2)
    cpu.run(instant())
    assert first["items"] + cpu.get(path, cursor=first["next"])["items"] == before


def test_jobs_are_filtered_by_state(cpu, done):
    assert done in cpu.items("/jobs", state="succeeded")
    assert cpu.get("/jobs", state="cancelled") == {"items": [], "next": None}


def test_a_log_tells_its_own_job_in_order(cpu, done, others):
    path = f"/jobs/{done['id']}/log"
    lines = cpu.items(path)
    assert "attempt 1" in cpu.log_of(done["id"])
    assert [line["text"] for line in lines].index("succeeded") == len(lines) - 1
    assert [line["id"] for line in lines] == sorted(line["id"] for line in lines)
    assert cpu.get(path, cursor=lines[0]["id"])["items"] == lines[1:]


@pytest.mark.parametrize(
    "path",
    [
        *(f"/jobs/9999{rest}" for rest in ("", "?wait=600", "/log", "/comparison")),
        *(f"/runs/9999{rest}" for rest in ("", "/kernels", "/tactics", "/rounds")),
        "/compare?base=9999&test=9999",
    ],
)
def test_an_unknown_id_is_404(cpu, path):
    assert_refused(cpu.request("GET", API + path), 404, "9999")


@pytest.mark.parametrize(
    "path", ["/nothing", "/jobs/", "/jobs/one", "/jobs/-1", "/jobs/1/x", "/runs/" + "9" * 40]
)
def test_an_unknown_path_is_404_and_points_to_the_description(cpu, path):
    assert_refused(cpu.request("GET", API + path), 404, "openapi.json")


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("POST", "/devices", {"GET"}),
        ("PUT", "/jobs", {"GET", "POST"}),
        ("GET", "/jobs/1/cancel", {"POST"}),
    ],
)
def test_a_wrong_method_is_405_with_the_right_ones(cpu, method, path, allowed):
    reply = cpu.request(method, API + path)
    assert_refused(reply, 405, method)
    assert set(reply.headers["Allow"].split(", ")) - {"HEAD"} == allowed


def test_an_ended_or_unknown_job_cannot_be_cancelled(cpu, done):
    assert_refused(cpu.request("POST", f"{API}/jobs/{done['id']}/cancel"), 409, "succeeded")
    assert_refused(cpu.request("POST", f"{API}/jobs/9999/cancel"), 404, "9999")
    assert cpu.job(done["id"]) == done


def test_a_wait_ends_with_its_time_or_with_the_job(lab, gate):
    daemon = lab.start()
    job = daemon.submit(instant())
    gate.wait_until_held()
    assert daemon.get(f"/jobs/{job}", wait=0.2)["state"] == "running"
    gate.open()
    for _ in range(2):  # the second wait finds the job already ended
        assert daemon.get(f"/jobs/{job}", wait=3600)["state"] == "succeeded"


def test_waits_cannot_take_every_connection(lab, gate):
    daemon = lab.start("--max-connections", 16)
    job = daemon.submit(instant())
    with ThreadPoolExecutor(9) as pool:
        waits = [pool.submit(daemon.ask, f"/jobs/{job}", wait=100) for _ in range(9)]
        refused = next(as_completed(waits)).result()
        daemon.cancel(job)
    assert_refused(refused, 503, "waiting")
    assert refused.headers["Retry-After"]
    states = [wait.result().json().get("state") for wait in waits]
    assert states.count("cancelled") == 8
