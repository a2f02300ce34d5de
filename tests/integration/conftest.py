"""The real model tools. Run this suite as `./dev test integration`."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def python():
    """The Python that has the tools."""
    path = Path(os.environ.get("KERNSCOPE_PYTHON") or ROOT / ".deps/tools/bin/python")
    if not path.exists():
        pytest.fail(f"{path} is missing; run ./dev tools", pytrace=False)
    return path.absolute()


@pytest.fixture(scope="session")
def start_tools(python, tmp_path_factory):
    """start_tools(lab, *flags) is a daemon with the tools. All such daemons share one cache."""
    cache = tmp_path_factory.mktemp("cache")

    def start(lab, *flags, env=None):
        if not (lab.data / "cache").exists():
            lab.data.mkdir(mode=0o700, exist_ok=True)
            (lab.data / "cache").symlink_to(cache)
        return lab.start("--python", python, *flags, env=env)

    return start


@pytest.fixture(scope="module")
def model_dir(tmp_path_factory):
    """The model folder of `tools`."""
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def tools(start_tools, shared_lab, model_dir):
    """A daemon in `shared_lab` that has the CPU and the tools."""
    return start_tools(shared_lab, "--model-dirs", model_dir)
