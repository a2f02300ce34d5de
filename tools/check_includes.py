"""Checks that each folder includes only what it may. docs/architecture.md explains the layers."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MAY_USE = {
    "core": set[str](),
    "analysis": {"core"},
    "collectors": {"core", "analysis"},
    "storage": {"core"},
    "daemon": {"core", "analysis", "storage"},
    "api": {"core", "analysis", "daemon"},
    "cli": {"core", "analysis", "daemon", "api"},
}
# A header that matches may be included only under those paths.
CONFINED: dict[str, tuple[str, ...]] = {
    r"sqlite3\.h": ("storage/db_sqlite.c", "collectors/import/database"),
    r"libpq-fe\.h": ("storage/db_postgres", "storage/postgres_"),
    r"storage/(db|driver|rows|schema)\.h": ("storage/",),
    r"microhttpd\.h": ("api/",),
    r"curl/.*": ("cli/", "daemon/webhook"),
    r"(cuda|cupti|cublas|cusparse|cudnn|nvml|dnnl|dlfcn).*\.h": ("collectors/",),
}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def faults(root: Path) -> Iterator[str]:
    for folder, allowed in MAY_USE.items():
        for path in sorted((root / folder).rglob("*.[ch]")):
            name = path.relative_to(root).as_posix()
            for number, line in enumerate(path.read_text().splitlines(), 1):
                found = INCLUDE.match(line)
                if not found:
                    continue
                header = found[2]
                top = header.split("/")[0]
                ours = top in MAY_USE or (found[1] == '"' and "/" in header)
                if (ours and top not in allowed | {folder}) or ".." in header:
                    yield f"{name}:{number}: {folder}/ may not include {header}"
                for pattern, place in CONFINED.items():
                    if re.fullmatch(pattern, header) and not name.startswith(place):
                        yield f"{name}:{number}: only {' and '.join(place)} may include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if len(sys.argv) > 1 else "."))) or None)
