"""The README's pip command, in a new environment outside the checkout."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from programs import AS_THE_MAIN_BUILD, DATA, NO_GPU, ROOT, Program

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def environment(tmp_path_factory, pytestconfig):
    # A module's fixtures are set up before the mark is looked at.
    if not pytestconfig.getoption("--slow"):
        pytest.skip("takes minutes; run with --slow")
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    (target,) = re.findall(r"^pip install (\S+)", (ROOT / "README.md").read_text(), re.M)
    env = {name: value for name, value in os.environ.items() if not name.startswith("CUDA")}
    env |= {"PATH": "/usr/bin:/bin", "CUDAARCHS": "90-real"}
    env |= {"CXX": "c++", "CMAKE_ARGS": " ".join(AS_THE_MAIN_BUILD)}
    subprocess.run([folder / "bin/pip", "install", "-q", target], cwd=ROOT, env=env, check=True)
    return folder


@pytest.fixture
def command(environment, tmp_path):
    def run(name, *arguments, **variables):
        program = Program(environment / "bin" / name, tmp_path)
        return program(
            *arguments, env={**NO_GPU, "PATH": "/usr/bin:/bin", "PYTHONPATH": "", **variables}
        )

    return run


def loaded_by(done):
    return set(re.findall(r"calling init: (\S+)", done))


def ignored_signals(output):
    # glibc keeps signals 32 and 33 for itself, and posix_spawn ignores them in every child.
    reserved = 0b11 << 31
    return int(output.split()[-1], 16) & ~reserved


def test_the_module_has_its_types_and_says_that_there_is_no_gpu(command, environment):
    done = command("python", "-c", "import launchbench; launchbench.measure(print)").expect(1)
    assert "NoGpuError" in done.stderr.splitlines()[-1]
    for name in ("py.typed", "_native.pyi"):
        assert list(environment.glob(f"lib/*/site-packages/launchbench/{name}"))


def test_the_judge_is_installed_and_says_that_there_is_no_gpu(command, tmp_path):
    (tmp_path / "k.py").touch()
    command("launchbench-judge", "k.py", "k.py", "--out", "out").expect(3)


def test_a_run_is_plotted(command, tmp_path):
    command("launchbench", "--quick", "--filter", "host/clock", "--out", "run").expect(0)
    command("launchbench-report", "plot", "run", "--out", "page").expect(0)
    assert (tmp_path / "page/index.html").exists()


def test_two_traces_are_advised_on_plotted_and_compared(command, tmp_path):
    for name in ("before", "after"):
        trace = ROOT / f"examples/traces/{name}.json.gz"
        command("launchbench", "advise", "--from", trace, "--out", name).expect(0)
    command("launchbench-report", "plot", "after", "--out", "page").expect(0)
    assert "plotly.js" in (tmp_path / "page/advise.html").read_text()
    done = command("launchbench-report", "compare", "before", "after", "--fail-on-new-stalls")
    assert "New wait" in done.expect(1).stdout


def test_try_starts_a_program(command):
    done = command("launchbench", "try", "--from", DATA / "trial1", "--out", "out", "--", "env")
    assert "liblaunchbench_inject" in done.expect(1).stdout


def test_two_builds_run_in_turns(command, environment):
    build = shlex.join([f"{environment}/bin/launchbench", "--quick", "--filter", "host/clock"])
    options = ["--out", "out", "--rounds", 3, "--threshold", 1000]
    done = command("launchbench-report", "turns", *options, build, build)
    assert "No regression" in done.expect(0).stdout


def test_python_runs_a_job_with_the_wheels_program(command):
    job = "code='__global__ void k(int* y) {}', args='out[1]', block=[32, 64], grid=1"
    script = f"import launchbench; print(launchbench.tune({job}, dry_run=True, arch='sm_90').text)"
    assert "2 configurations" in command("python", "-c", script).expect(0).stdout


def test_it_shares_no_module_with_the_report_tools_own_package(environment):
    (record,) = environment.glob("lib/*/site-packages/launchbench-*.dist-info/RECORD")
    tops = {line.partition("/")[0] for line in record.read_text().splitlines()}
    assert tops == {"..", "launchbench", record.parent.name}


def test_tune_compiles_with_the_packages_alone(command, environment, tmp_path):
    (tmp_path / "k.cu").write_text(
        "#include <cuda_fp16.h>\n#include <cooperative_groups.h>\n#include <cuda/std/cstdint>\n"
        "__global__ void k(half* y) { *y = cooperative_groups::this_thread_block().size(); }"
    )
    job = ["k.cu", "--args", "out[1]", "--block", 32, "--grid", 1, "--dry-run", "--arch", "sm_90"]
    log = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(tmp_path / "loaded")}
    assert "compiler: NVRTC" in command("launchbench", "tune", *job, **log).expect(0).stdout
    loaded = loaded_by("".join(path.read_text() for path in tmp_path.glob("loaded.*")))
    ours = {path for path in loaded if re.search(r"lib(nv|cu|fmt|benchmark)", path)}
    assert any("libnvrtc" in path for path in ours)
    assert [path for path in ours if not path.startswith(str(environment))] == []


def test_a_watched_program_gets_the_wheels_library_and_cupti(command, environment):
    script = 'echo "$CUDA_INJECTION64_PATH"; env; grep SigIgn /proc/$$/status'
    done = command("launchbench", "advise", "--out", "out", "--", "sh", "-c", script).expect(0)
    assert done.stdout.startswith(str(environment))
    # The tests may themselves run with some signals ignored, as under nohup.
    unwatched = subprocess.check_output(["sh", "-c", script], text=True)
    assert ignored_signals(done.stdout) == ignored_signals(unwatched)

    orders = command("launchbench", "capture", "--kernel=k", "--out=cap", "--", "env").stdout
    assert re.search(rf'"{re.escape(str(environment))}[^"]*/libcupti.so.13"', orders)


@pytest.mark.parametrize("version", ["pytest==6.2.5", "pytest>=8"])
def test_pytest_finds_the_fixture(command, version):
    command("pip", "install", "-q", version).expect(0)
    assert "gpu_benchmark" in command("pytest", "--fixtures").expect(0).stdout
