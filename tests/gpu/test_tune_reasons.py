"""Each diagnosis, on a kernel with that fault planted."""

import os
import subprocess
from pathlib import Path

import pytest
from programs import ROOT, tool

pytestmark = [pytest.mark.gpu, pytest.mark.unsanitized("reads times and counters")]

SLOW = ROOT / "tests/fixtures/slow.cu"
HANDICAPS = ("spills", "Occupancy", "last wave", "idle", "lanes")


@pytest.fixture
def tune(launchbench):
    def run(kernel, arguments, *options, grid="ceil(n/block.x)"):
        job = ["--kernel", kernel, "--args", arguments, "--block", 256, "--grid", grid, "--quick"]
        return launchbench.run("tune", SLOW, "-DSLOW=0", *job, *options).expect(0)

    return run


@pytest.mark.parametrize(
    ("kernel", "arguments", "size", "flops", "limit", "roof"),
    [
        ("copies", "in[n], out[n], n", "32Mi", "n", "memory", "memory roof"),
        ("copies", "in[n], out[n], n", "256", "n", "launch", "launching"),
        ("computes<float>", "in[n], out[n], 512", "2Mi", "n*512*8*3", "arithmetic", "FP32 roof"),
        ("computes<double>", "in[n], out[n], 512", "2Mi", "n*512*8*3", "arithmetic", "FP64 roof"),
        ("chases", "in[n], out[n], 200", "64Ki", "n", "latency", "L2 roof"),
        ("copies", "in[n], out[n], n", "32Mi", "n*1e9", "unknown", "Check --bytes and --flops"),
    ],
)
def test_the_limit(tune, kernel, arguments, size, flops, limit, roof):
    result = tune(kernel, arguments, "--axis", f"n={size}", "--flops", flops)
    assert result.json["tuning"]["problems"][0]["limit"] == limit, result.stdout
    assert roof in result.words


@pytest.mark.parametrize(
    ("grid", "options", "handicap"),
    [
        ("resident_blocks*sm_count", [], None),
        ("resident_blocks*sm_count + 1", [], "last wave"),
        ("sm_count/2", [], "idle"),
        ("resident_blocks*sm_count", ["--shared", "40Ki"], "Occupancy"),
        ("resident_blocks*sm_count", ["--block", 8], "lanes"),
    ],
)
def test_handicaps_need_no_counters(tune, grid, options, handicap):
    options = ["--block", 128, *options]
    words = tune("chases", "in[grid*block], out[grid*block], 200", *options, grid=grid).words
    verdict = words[words.index("Best:") :]
    found = [each for each in HANDICAPS if each in verdict]
    assert found[-1:] == ([handicap] if handicap else []), verdict


def test_spills_need_no_counters(tune):
    result = tune("spills", "in[n], out[n], n", "--axis", "n=1Mi", "-DSLOW=1")
    assert "It spills registers" in result.words


@pytest.fixture
def why(tune):
    def run(kernel):
        result = tune(
            kernel, "in[n], out[n], n", "--axis=n=4Mi", "--axis=SLOW=0,1", "-DSLOW", "--why"
        )
        if "administrators only" in result.words:
            pytest.skip("this machine forbids hardware counters")
        return result

    return run


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        ("scatters", "SLOW=1 touches 32 sectors a load request, SLOW=0 touches 4."),
        ("conflicts", "(bank conflicts)"),
        ("diverges", "of a warp's 32 threads at a time"),
        ("spills", "local memory"),
        ("contends", "with atomics"),
        ("repeats", "warp instructions"),
        ("multiplies", "SLOW=0 uses the tensor cores"),
    ],
)
def test_counters_name_the_planted_fault_first(why, kernel, cause):
    result = why(kernel)
    first_cause = result.words.partition("as long: ")[2].split(". ")[0] + "."
    assert cause in first_cause, result.stdout


def test_the_printed_ncu_command_profiles_the_winner(why, tmp_path):
    folder = Path(tool("ncu")).parent
    command = why("scatters").json["tuning"]["problems"][0]["ncu_command"]
    environment = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["sh", "-c", command],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "--only SLOW=0" in command
    assert (done.returncode, done.stdout.count("GPU Speed Of Light Throughput")) == (0, 1), (
        done.stdout
    )
