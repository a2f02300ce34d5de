"""Reads /metrics."""


def scrape(daemon, scope=None, headers=None):
    """The values by series, without the names' common prefix."""
    reply = daemon.request("GET", "/metrics" + (f"?scope={scope}" if scope else ""), None, headers)
    assert reply.status == 200, reply.body
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    lines = [line.rsplit(" ", 1) for line in reply.body.decode().splitlines() if line[0] != "#"]
    samples = {series.removeprefix("kernscope_"): float(value) for series, value in lines}
    assert len(samples) == len(lines)
    return samples
