"""The race and the guided search, on a kernel that takes as long as it is told."""

import signal

import pytest
from programs import ROOT, wait_for

pytestmark = [pytest.mark.gpu, pytest.mark.unsanitized("compares times")]

JOB = [
    "tune",
    ROOT / "tests/fixtures/known_length.cu",
    "--args",
    "out[1]",
    "--block",
    1,
    "--grid",
    1,
]


@pytest.mark.parametrize("unit_ns", [5_000, 300_000])
def test_the_race_drops_the_slow_and_times_the_rest_in_full(launchbench, unit_ns):
    result = launchbench.run(*JOB, "--axis", "units=1:8:+1", f"-DNS=units*{unit_ns}").expect(0)
    assert [row["repetitions"] for row in result.rows] == ["3"] * 3 + ["1"] * 5
    assert ["rough" in row["warnings"] for row in result.rows] == [False] * 3 + [True] * 5
    for units, time in result.medians("units").items():
        assert time == pytest.approx(int(units) * unit_ns, abs=2500)


def test_a_guided_search_of_a_billion(launchbench):
    axes = [f"--axis={axis}=1:1000:+1" for axis in "abc"]
    options = ["-DNS=20000+50*(a+b+c)", "--search", "guided", "--max-configs", 60, "--quick"]
    result = launchbench.run(*JOB, *axes, *options).expect(0)
    times = list(result.medians("a", "b", "c").values())
    assert len(times) == 60
    assert min(times) < 0.8 * min(times[:8])


def test_an_interrupted_sweep_resumes(launchbench, tmp_path):
    process = launchbench.start(*JOB, "--axis", "ms=10:40:+1", "-DNS=ms*1000000", "--out", "run")
    journal = tmp_path / "run/journal.jsonl"
    wait_for(lambda: journal.exists() and journal.read_text().count("screen") >= 3)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert "Fastest so far: ms=10" in (tmp_path / "run/verdict.txt").read_text()
    assert not (tmp_path / "run/best.json").exists()
    resumed = launchbench("tune", "--resume", out="run").expect(0)
    assert "Best: ms=10" in resumed.words
    assert journal.read_text().count('"screen') == len(resumed.medians("ms")) == 31
