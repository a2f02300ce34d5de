"""Several files in one request."""

from runfiles import upload

BOUNDARY = b"f0c1a9e27b4d"


def form(files):
    """The body and its headers. `files` are pairs of a name and a content."""
    part = b'--%b\r\nContent-Disposition: form-data; name="file"; filename="%b"\r\n\r\n%b\r\n'
    parts = [part % (BOUNDARY, name.encode(), content) for name, content in files]
    media = f"multipart/form-data; boundary={BOUNDARY.decode()}"
    return b"".join(parts) + b"--%b--\r\n" % BOUNDARY, {"Content-Type": media}


def upload_files(daemon, files, query=()):
    body, headers = form(files)
    return upload(daemon, body, query, headers)


def imported(daemon, files, query=()):
    """The runs and the warnings of a request that must succeed."""
    reply = upload_files(daemon, files, query)
    assert reply.status == 201, reply.body
    return [daemon.get(f"/runs/{run}") for run in reply.json()["runs"]], reply.json()["warnings"]
