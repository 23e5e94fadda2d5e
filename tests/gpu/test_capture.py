"""`capture` and `tune --capture` on real programs."""

import importlib.util
import re
import shlex
import subprocess
import sys

import pytest
from programs import NVCC, ROOT, read_csv, tool

pytestmark = [pytest.mark.gpu, pytest.mark.unsanitized("capture needs CUPTI to itself")]
KINDS = ROOT / "tests/fixtures/captured.cu"


@pytest.fixture
def capture(launchbench, built):
    def run(kernel, *command):
        options = ["--kernel", kernel, "--skip", 2, "--out", "cap"]
        return launchbench("capture", *options, "--", *(command or [built / "captured"]))

    return run


def outcomes(done):
    return [(row["outcome"], row["verified"]) for row in done.rows]


def replayed(launchbench, *options):
    done = launchbench.run("tune", "--capture", "cap", "--repetitions", 1, *options)
    return outcomes(done.expect(0))


@pytest.mark.parametrize("kernel", ["doubled", "in_place", "gathered", "indirect", "summed"])
def test_a_launch_replays_with_the_programs_output(capture, launchbench, kernel):
    assert capture(kernel).expect(0).stdout == "5\n"
    assert replayed(launchbench, "--axis", "cache=warm,written,cold") == [("measured", "true")] * 3


def test_wrong_rivals_fail_though_the_output_held_the_answer(capture, launchbench):
    capture("doubled").expect(0)
    rivals = ["--kernel", "k", "--axis", "k=doubled,empty,short_by_one"]
    done = launchbench.run("tune", KINDS, "--capture", "cap", *rivals).expect(1)
    failed = [row["name"] for row in done.rows if row["outcome"] == "failed"]
    assert (len(done.rows), len(failed)) == (4, 2)
    assert not any("doubled" in name.split("/", 2)[2] for name in failed)


def test_search_counters_and_profile_work_on_a_capture(capture, launchbench):
    tool("nsys")
    capture("doubled").expect(0)
    job = ["tune", KINDS, "--capture", "cap", "--block", "4,32,256"]
    job += ["--grid", "captured.threads/block.x", "--repetitions", 2]
    searched = launchbench.run(*job, "--search", "guided", "--max-configs", 3, "--why").expect(0)
    assert set(outcomes(searched)) == {("measured", "true")}
    assert "captured" in searched.by("variant")
    assert searched.json["tuning"]["problems"][0]["counters"], searched.stdout
    profiled = launchbench.run("profile", "tune", "--capture", "cap").expect(0)
    (check,) = read_csv(profiled.folder / "crosscheck.csv")
    assert float(check["nsys_ns"]) == pytest.approx(float(check["ours_ns"]), rel=0.2)


def test_a_texture_is_refused_and_the_program_runs_on(capture):
    done = capture("textured").expect(1)
    assert (done.stdout, "texture or surface" in " ".join(done.stderr.split())) == ("5\n", True)


def test_memory_that_was_not_found_is_never_timed(capture, launchbench):
    capture("hidden").expect(0)
    done = launchbench.run("tune", "--capture", "cap").expect(1)
    assert "could not be found" in done.stderr


@pytest.mark.parametrize(
    ("package", "kernel"),
    [
        ("torch", "tanh"),
        ("torch", "reduce_kernel"),
        ("torch", "gem[mv]"),
        ("triton", "bump"),
        ("cupy", "add"),
    ],
)
def test_a_frameworks_launch_replays(capture, launchbench, package, kernel):
    if importlib.util.find_spec(package) is None:
        pytest.skip(f"needs {package}")
    capture(kernel, sys.executable, ROOT / "tests/fixtures/frameworks.py", package).expect(0)
    assert replayed(launchbench) == [("measured", "true")]


def test_tensors_in_a_pool_of_mapped_pieces_are_taken_whole(capture, launchbench, torch):
    # A piece has 20 MiB.
    script = "import torch; x = torch.rand(1 << 23, device='cuda'); [x.sigmoid() for _ in range(4)]"
    setting = "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"
    capture("sigmoid", "env", setting, sys.executable, "-c", script).expect(0)
    assert replayed(launchbench) == [("measured", "true")]


def test_the_manuals_walk_through(launchbench, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    block = re.search(r"```sh\n(.*?)```", (ROOT / "docs/capture.md").read_text(), re.S)[1]
    build, *commands = (shlex.split(line) for line in block.replace("\\\n", "").splitlines())
    subprocess.run([NVCC, *build[1:]], cwd=tmp_path, check=True)
    advised, _, tuned = (launchbench(*words[1:]).expect(0) for words in commands)
    # A slow first step moves the launch on by a step.
    assert re.search(
        re.sub(r"--skip \d+", "--skip (24|32)", shlex.join(commands[1])), advised.stderr
    )
    assert "as fast as what your program launches" in tuned.words
    assert "These times are for cache=written" in tuned.words
