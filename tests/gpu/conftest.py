"""The programs and modules that the GPU tests share."""

import os
import subprocess
from pathlib import Path

import pytest
from programs import NVCC, ROOT

# JAX would keep three quarters of the GPU's memory from every later test.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

LIBRARIES = Path(NVCC).resolve().parent.parent / "lib64"
# Each program's source, and then any options of its own.
PROGRAMS = {
    "loops": ["examples/advise/loops.cu"],
    "runs": ["examples/advise/runs.cu"],
    "layers": ["examples/capture/layers.cu"],
    "captured": ["tests/fixtures/captured.cu"],
    "endings": ["tests/fixtures/endings.cu"],
    "shared": ["tests/fixtures/endings.cu", "-cudart=shared", f"-Xlinker=-rpath,{LIBRARIES}"],
    "graphs": ["tests/fixtures/graphs.cu"],
    "swapped": ["tests/fixtures/swapped.cu", "-std=c++20"],
}


@pytest.fixture(scope="session")
def built(tmp_path_factory, gpu_problem):
    """A folder with those programs. It is empty where the tests will not run."""
    folder = tmp_path_factory.mktemp("built")
    if gpu_problem:
        return folder
    builds = [
        subprocess.Popen([NVCC, "-O2", "-g", "-arch=native", "-o", folder / name, *own], cwd=ROOT)
        for name, own in PROGRAMS.items()
    ]
    assert {build.wait() for build in builds} == {0}
    return folder


@pytest.fixture
def lb():
    return pytest.importorskip("launchbench")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def x(torch):
    return torch.randn(1 << 20, device="cuda")
