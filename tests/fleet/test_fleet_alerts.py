"""Alerts where every daemon looks for them, and several know the webhook."""

from alerting import EAGER, checked, nights, states
from harness import API
from receiver import Receiver
from rig import eventually

FLAGS = [*EAGER, "--heartbeat-s", 0.1]


def test_alerts_are_raised_and_sent_once_across_the_fleet(fleet):
    with Receiver() as receiver:
        labs = [fleet.lab(name) for name in "abc"]
        hub, *_ = [lab.start(*FLAGS, *receiver.flags(lab)) for lab in labs]
        eventually(lambda: hub.items("/webhooks"), "the webhook is registered")
        (regression,) = checked(labs[0], hub, *nights(0, 30), *nights(30, 12, 1.1))
        receiver.taken(1)

        for name in ("dies", "repaired", "leaves"):
            fleet.lab(name).start("--heartbeat-s", 0.1)
        (repaired,) = hub.items("/nodes", host="repaired")
        assert hub.request("POST", f"{API}/nodes/{repaired['id']}/drain").status == 200
        fleet.lab("leaves").daemons[0].stop()
        fleet.lab("repaired").kill(fleet.lab("repaired").daemons[0])
        eventually(lambda: hub.items("/nodes", state="silent"), "the drained node is silent")
        fleet.lab("dies").kill(fleet.lab("dies").daemons[0])
        (silent,) = receiver.taken(2)[1]["data"]["raised"]
        assert (silent["kind"], silent["host"]) == ("silent_node", "dies")

        fleet.lab("dies").start("--heartbeat-s", 0.1)
        assert [alert["id"] for alert in receiver.taken(3)[2]["data"]["resolved"]] == [silent["id"]]
        assert states(hub.items("/alerts")) == [("silent_node", "resolved"), ("regression", "open")]
        assert receiver.taken()[0]["data"]["raised"] == [regression]
        assert len(receiver.requests) == 3
