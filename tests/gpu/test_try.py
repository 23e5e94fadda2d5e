"""`try` on real programs, after a real `capture` and `tune`."""

import importlib.util
import json
import subprocess
import sys

import pytest
from programs import ROOT

pytestmark = [pytest.mark.gpu, pytest.mark.unsanitized("try needs CUPTI to itself")]
SWAPPED = ROOT / "tests/fixtures/swapped.cu"
LAYERS = ROOT / "examples/capture/layers.cu"


@pytest.fixture
def tried(launchbench, tmp_path):
    def run(kernel, program, tuning, options=()):
        launchbench("capture", "--kernel", kernel, "--skip", 24, "--out", "cap", "--", *program)
        tuning = [*tuning, "--axis", "cache=warm", "--quick", "--out", "tuned"]
        launchbench("tune", "--capture", "cap", *tuning).expect(0)
        done = launchbench("try", "--from", "tuned", "--out", "out", *options, "--", *program)
        done.stderr = " ".join(done.stderr.split())
        done.trial = json.loads((tmp_path / "out/trial.json").read_text())
        return done

    return run


def test_the_gain_is_that_of_the_program_with_the_other_block(tried, built):
    tuning = [LAYERS, "--block", "256,1024", "--grid", "captured.grid.x"]
    done = tried("rms_norm", [built / "layers"], tuning).expect(0)
    before, after = (int(subprocess.check_output([built / "layers", n])) for n in ("32", "1024"))
    assert done.trial["gain"] == pytest.approx(before / after, rel=0.15), done.stderr
    assert "change the block from 32 to 1024" in done.stderr


@pytest.mark.parametrize("options", [[], ["--keep"]], ids=["trial", "keep"])
def test_other_code_sees_the_programs_constant(tried, built, options):
    tuning = [SWAPPED, "--kernel", "scale_at_once", "--block", 256, "--grid", 256]
    done = tried("scale", [built / "swapped"], tuning, options).expect(0)
    assert done.stdout == subprocess.check_output([built / "swapped"], text=True)
    assert done.trial["swapped"] > 500
    assert "launch, 1 __device__ variable had to be copied" in done.stderr


def test_code_that_is_wrong_only_on_later_data_is_caught(tried, built):
    tuning = [SWAPPED, "--kernel", "scale_positive", "--block", 256, "--grid", 256]
    done = tried("scale", [built / "swapped"], tuning).expect(1)
    assert (done.trial["gain"], "a replacement is wrong" in done.stderr) == (None, True)


@pytest.mark.parametrize(
    ("package", "kernel"), [("torch", "tanh"), ("triton", "bump"), ("cupy", "add")]
)
def test_a_frameworks_kernel_is_swapped_for_itself(tried, package, kernel):
    if importlib.util.find_spec(package) is None:
        pytest.skip(f"needs {package}")
    program = [sys.executable, ROOT / "tests/fixtures/frameworks.py", package]
    done = tried(kernel, program, []).expect(0)
    assert done.trial["gain"] == pytest.approx(1, abs=0.2), done.stderr
