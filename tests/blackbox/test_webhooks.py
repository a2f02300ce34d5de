"""Sending alerts to the operator's webhooks."""

import json

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from alerting import EAGER, checked, nights
from receiver import SECRET, Receiver
from rig import eventually

HOSTILE = "<!channel> & <https://example.org|here>"


def regress(lab, daemon, gpus=1, **fields):
    steps = [(0, 30, 1), (30, 12, 1.1)]
    runs = [run for gpu in range(gpus) for step in steps for run in nights(*step, gpu, **fields)]
    return checked(lab, daemon, *runs)


def start(lab, receiver, *flags, **more):
    daemon = lab.start(*EAGER, *receiver.flags(lab, **more), *flags)
    eventually(lambda: daemon.items("/webhooks"), "the webhook is registered")
    return daemon


def test_an_alert_and_its_end_are_sent_signed_and_as_inert_text(lab):
    with Receiver() as receiver:
        daemon = start(lab, receiver, "--public-url", "https://scope.example.org")
        (alert,) = regress(lab, daemon, host=HOSTILE)
        (message,) = receiver.taken(1)
        assert message["data"] == {"raised": [alert], "resolved": []}
        text, link = message["text"].rsplit(" ", 1)
        assert link == f"<https://scope.example.org/{alert['link']}|Details>"
        assert "&lt;!channel&gt; &amp; " in text
        assert not set(text) & set("<>")
        _, _, headers, body = receiver.requests[0]
        assert Webhook(SECRET).verify(body, headers) == message
        with pytest.raises(WebhookVerificationError):
            Webhook(SECRET).verify(body.replace(b"rose", b"fell"), headers)

        (over,) = checked(lab, daemon, *nights(42, 15, host=HOSTILE))
        assert receiver.taken(2)[1]["data"] == {"raised": [], "resolved": [over]}
        shown = json.dumps(daemon.items("/webhooks")).encode() + lab.everything_written()
        assert b"hidden-path" not in shown
        assert SECRET.encode() not in shown


def test_a_message_is_retried_under_one_id_through_a_restart_and_no_redirect_is_followed(lab):
    with Receiver((302, {"Location": "/elsewhere"}), (429, {"Retry-After": "3000"})) as receiver:
        daemon = start(lab, receiver)
        regress(lab, daemon)
        eventually(lambda: daemon.items("/webhooks")[0]["error"] == "it answered 429", "a retry")
        ((due, created),) = lab.sql("SELECT due_at, created_at FROM webhook_messages")
        assert due - created > 3000e9
        daemon.stop()
        daemon = start(lab, receiver)
        assert "it answered 429" in lab.client(daemon, "alerts", "webhooks").stdout
        assert lab.client(daemon, "alerts", "test", "ops").returncode == 0
        assert receiver.taken(1)[0]["type"] == "alerts"
        assert len({(path, head["webhook-id"]) for _, path, head, _ in receiver.requests}) == 1
        eventually(lambda: not daemon.items("/webhooks")[0]["waiting"], "nothing waits")
        assert daemon.items("/webhooks")[0]["error"] is None
        assert len(receiver.requests) == 3


def test_a_message_that_is_refused_as_such_is_given_up_and_the_next_is_sent(lab):
    with Receiver(*[(400, {})] * 3) as receiver:
        daemon = start(lab, receiver)
        regress(lab, daemon)
        eventually(lambda: daemon.items("/webhooks")[0]["given_up"], "it is given up")
        assert 'did you mean "ops"' in lab.client(daemon, "alerts", "test", "opz").stderr
        lab.client(daemon, "alerts", "test", "ops")
        assert [message["type"] for message in receiver.taken(1)] == ["test"]


def test_many_alerts_at_once_are_one_short_message(lab):
    with Receiver() as receiver:
        alerts = regress(lab, start(lab, receiver), gpus=20)
        (message,) = receiver.taken(1)
        assert (message["data"]["raised"], len(alerts)) == (alerts, 20)
        assert message["text"].splitlines()[8:] == ["And 12 more."]


@pytest.mark.parametrize("why", ["another kind", "raised before"])
def test_a_webhook_gets_only_its_kinds_and_nothing_from_before_it(lab, why):
    with Receiver() as receiver:
        if why == "another kind":
            daemon = start(lab, receiver, kinds=["outlier"])
            assert regress(lab, daemon)
        else:
            assert regress(lab, lab.start(*EAGER))
            lab.daemons[0].stop()
            daemon = start(lab, receiver)
        lab.client(daemon, "alerts", "test", "ops")
        assert receiver.taken(1)[0]["type"] == "test"
        daemon.stop()
        assert lab.sql("SELECT * FROM webhook_events") == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"ops": {"url": "file:///hidden-path"}}', "url must be an address"),
        ('{"ops": {}}', "url must be an address"),
        ('{"ops": "http://127.0.0.1/hidden-path"}', "must be an object with a url"),
        ('{"http://127.0.0.1/hidden-path": {}}', "its name"),
        ('{"ops": {"url": "http://127.0.0.1", "secret": "hidden-path"}}', "whsec_"),
        ('{"ops": {"url": "http://127.0.0.1", "secret": "whsec_c2hvcnQ="}}', "24 or more"),
        ('{"ops": {"url": "http://127.0.0.1", "kinds": ["outliers"]}}', 'mean "outlier"'),
        ('{"ops": {"url": "http://127.0.0.1", "kinds": "outlier"}}', "must be a list"),
        ('{"ops": {"uri": "http://127.0.0.1"}}', 'mean "url"'),
        ('{"ops":\n{"url" "hidden-path"}}', "not valid JSON at line 2"),
        ("[]", "an object of up to"),
    ],
)
def test_a_wrong_file_is_refused_without_quoting_its_secrets(lab, text, words):
    path = lab.folder / "webhooks.json"
    path.write_text(text)
    said = lab.refusal_to_serve("--webhooks", path).stderr
    assert words in said
    assert "hidden-path" not in said


def test_evidence_that_could_burst_a_message_is_left_out(lab):
    with Receiver() as receiver:
        (alert,) = regress(lab, start(lab, receiver), params={"shapes": "x" * 40_000})
        assert receiver.taken(1)[0]["data"]["raised"] == [alert | {"evidence": None}]
