"""The `gpu_benchmark` fixture and the regression check, in runs of pytest on made-up samples."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import made_up
import pytest
from programs import BUILD, NO_GPU, Finished

ONCE = "--launchbench-repetitions=1"
# Each process is a little slower or faster than the last, as real ones are.
CONFTEST = """
import os, pathlib, made_up, pytest

made_up.install_for_good()

def pytest_collection_finish():
    log = pathlib.Path("processes")
    with log.open("a") as stream:
        stream.write(".")
    os.environ["PROCESS"] = str(len(log.read_text()))

@pytest.fixture
def work():
    drift = [1, 1.008, 0.995, 1.003, 0.992][int(os.environ["PROCESS"]) % 5]
    return lambda ns: made_up.timed(ns * drift * float(os.environ.get("SLOWDOWN", 1)))
"""
SPEED = """
import pathlib, pytest

@pytest.mark.parametrize(("n", "other"), [(1, object()), (2, object())])
def test_add(gpu_benchmark, work, n, other):
    gpu_benchmark(work(10_000 * n), bytes=20_000)

def test_without_the_fixture():
    with pathlib.Path("others").open("a") as stream:
        stream.write(".")
"""
SCALE = "def test_scale(gpu_benchmark, work): gpu_benchmark(work({}))"
NAMESAKES = {
    "first/__init__.py": "",
    "first/test_ops.py": SCALE.format(10_000),
    "second/__init__.py": "",
    "second/test_ops.py": SCALE.format(900_000),
    "second/test_more.py": """
class TestSmall:
    def test_shift(self, gpu_benchmark, work): gpu_benchmark(work(20_000))
class TestLarge:
    def test_shift(self, gpu_benchmark, work): gpu_benchmark(work(800_000))
def test_small(gpu_benchmark, work): gpu_benchmark(work(30_000), name="given")
def test_large(gpu_benchmark, work): gpu_benchmark(work(700_000), name="given")
class TestAlone:
    def test_twice(self, gpu_benchmark, work):
        gpu_benchmark(work(40_000))
        gpu_benchmark(work(50_000))
""",
}
FAULTS = """
import os, pytest

def broken():
    raise RuntimeError("no launch")

def fault(then=broken):
    if os.environ.get("FAULTS"):
        then()

@pytest.fixture
def torn_down():
    yield
    fault()

@pytest.fixture
def set_up():
    fault()

def test_healthy(gpu_benchmark, work):
    with pytest.raises(RuntimeError):
        gpu_benchmark(broken)
    gpu_benchmark(work(10_000))

def test_fails_afterwards(gpu_benchmark, work):
    gpu_benchmark(work(10_000))
    assert not os.environ.get("FAULTS"), "wrong output"

def test_raises_afterwards(gpu_benchmark, work):
    gpu_benchmark(work(10_000))
    fault()

def test_raises_in_the_call(gpu_benchmark, work):
    gpu_benchmark(work(10_000), prepare=fault, cold=True, timer="event", name="given")

def test_raises_in_set_up(set_up, gpu_benchmark, work):
    gpu_benchmark(work(10_000))

def test_raises_in_teardown(gpu_benchmark, torn_down, work):
    gpu_benchmark(work(10_000))

def test_fails_in_one_process(gpu_benchmark, work):
    gpu_benchmark(work(10_000))
    if os.environ["PROCESS"] == "2":
        fault()

def test_skips_afterwards(gpu_benchmark, work):
    gpu_benchmark(work(10_000))
    fault(pytest.skip)

@pytest.mark.xfail
def test_fails_as_expected(gpu_benchmark, work):
    gpu_benchmark(work(10_000))
    fault()

def test_crashes_in_one_process(gpu_benchmark, work):
    gpu_benchmark(work(10_000))
    if os.environ["PROCESS"] == "2":
        fault(lambda: os._exit(7))
"""
# Takes away what came with pytest 7, so that no second pytest need be installed.
AS_PYTEST_6 = """
import sys, pytest
for name in ("StashKey", "Stash", "Config", "Parser", "TestReport", "CollectReport"):
    delattr(pytest, name)
sys.exit(pytest.main())
"""


class Project:
    def __init__(self, folder, files):
        self.folder = folder
        for name, text in {"pytest.ini": "[pytest]", "conftest.py": CONFTEST, **files}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)

    def run(self, out, *arguments, start=("-m", "pytest"), **variables):
        path = os.pathsep.join([str(BUILD / "python"), str(Path(__file__).parent)])
        env = {**os.environ, **NO_GPU, "PYTHONPATH": path, **variables}
        env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        command = [sys.executable, *start, "-p", "launchbench.pytest_plugin", *arguments]
        command += [f"--launchbench-out={out}"] if out else []
        done = subprocess.run(
            command, cwd=self.folder, env=env, capture_output=True, text=True, check=False
        )
        return Finished(done.returncode, done.stdout, done.stderr, self.folder / out)


@pytest.fixture
def judge(report):
    """The exit code, and the cases by name."""

    def compare(old, new):
        done = report("compare", old, new, "--format=json")
        cases = json.loads(done.stdout)["cases"] if done.stdout else []
        return done.code, {case["name"].removeprefix("python/"): case for case in cases}

    return compare


@pytest.fixture(scope="module")
def speed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("speed"), {"test_it.py": SPEED})
    return project, project.run("old").expect(0)


def test_only_tests_that_measure_are_repeated_and_each_process_is_a_repetition(tmp_path):
    done = Project(tmp_path, {"test_it.py": SPEED}).run(".").expect(0)
    assert [(tmp_path / log).read_text() for log in ("processes", "others")] == ["...", "."]
    assert "3 passed" in done.stdout
    assert "the median of 3 processes" in done.stdout
    assert "leaked" not in done.stderr
    assert [each["real_time"] for each in done.json["benchmarks"][:3]] == [10_080, 9950, 10_030]
    assert done.json["context"]["repetitions"] == 3
    assert done.medians("family", "n", "id", "repetitions", "note") == {
        "python/test_it.test_add,1,1-other0,3,": 10_030,
        "python/test_it.test_add,2,2-other1,3,": 20_060,
    }
    assert float(done.rows[0]["bandwidth_gb_s"]) == pytest.approx(20_000 / 10_030, rel=1e-3)


@pytest.mark.parametrize(
    ("slowdown", "code", "verdict"), [("1", 0, "same"), ("1.1", 1, "slower"), ("2", 1, "slower")]
)
def test_the_manuals_two_commands_decide(speed, judge, slowdown, code, verdict):
    project, old = speed
    new = project.run(slowdown, SLOWDOWN=slowdown).expect(0)
    found, cases = judge(old.folder, new.folder)
    assert (found, [case["verdict"] for case in cases.values()]) == (code, [verdict] * 2)


def test_a_baseline_of_one_process_that_names_no_test_still_decides(
    speed, judge, monkeypatch, tmp_path
):
    lb = made_up.install(monkeypatch)
    axes = [{"n": n, "id": f"{n}-other{n - 1}"} for n in (1, 2)]
    times = [made_up.timed(ns) for ns in (10_000, 18_000)]
    pairs = zip(times, axes, strict=True)
    lb.save(
        [lb.measure(call, name="test_it.test_add", axes=each) for call, each in pairs], tmp_path
    )
    code, cases = judge(tmp_path, speed[1].folder)
    assert (code, [case["verdict"] for case in cases.values()]) == (1, ["same", "slower"])


def test_one_process_a_side_is_never_taken_for_proof(tmp_path, judge):
    done = Project(tmp_path, {"test_it.py": SPEED}).run("").expect(0)
    assert "the times are from one process" in done.stdout
    assert judge(tmp_path / "results", tmp_path / "results")[0] == 2


def test_a_script_hands_its_plugins_on_and_hears_of_a_test_that_was_not_repeated(tmp_path):
    files = {
        "extra.py": "import pytest\n@pytest.fixture\ndef ns(): return 10_000",
        "test_it.py": "def test_plain(gpu_benchmark, work, ns): gpu_benchmark(work(ns))\n"
        "def test_hidden(request, work): request.getfixturevalue('gpu_benchmark')(work(10_000))",
    }
    script = "import sys, extra, pytest; sys.exit(pytest.main(plugins=[extra]))"
    project = Project(tmp_path, files)
    done = project.run("out", "--launchbench-repetitions=2", start=("-c", script)).expect(0)
    assert [row["repetitions"] for row in done.rows] == ["2", "1"]
    assert "test_it.test_hidden was measured in only 1 of 2 processes" in done.stdout


def test_bad_options_are_refused_before_any_test(speed):
    project, _ = speed
    assert "holds results" in project.run("old").expect(4).stderr
    assert "1 or more" in project.run("new", "--launchbench-repetitions=0").expect(4).stderr


@pytest.fixture(scope="module")
def namesakes(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("namesakes"), NAMESAKES)
    large = ["-k", "not small and not first"]
    return project.run("all", ONCE).expect(0), project.run("large", ONCE, *large).expect(0), project


def test_only_names_that_collide_are_lengthened(namesakes):
    names = [row["name"].removesuffix("/timer:kernel") for row in namesakes[0].rows]
    assert sorted(names) == [
        "python/given/cache:warm/of_test:second.test_more.test_large",
        "python/given/cache:warm/of_test:second.test_more.test_small",
        "python/test_more.test_shift/cache:warm/of_test:second.test_more.TestLarge.test_shift",
        "python/test_more.test_shift/cache:warm/of_test:second.test_more.TestSmall.test_shift",
        "python/test_more.test_twice/cache:warm",
        "python/test_more.test_twice_2/cache:warm",
        "python/test_ops.test_scale/cache:warm/of_test:first.test_ops.test_scale",
        "python/test_ops.test_scale/cache:warm/of_test:second.test_ops.test_scale",
    ]


@pytest.mark.parametrize("file", ["results.json", "results.csv"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_namesake_that_runs_alone_meets_its_own_history(namesakes, judge, file, order):
    _, cases = judge(*[run.folder / file for run in namesakes[:2]][::order])
    for side in ("old_ns", "new_ns"):
        times = sorted(case[side] for case in cases.values())
        assert times == pytest.approx([40_000, 50_000, 700_000, 800_000, 900_000], rel=0.02)


def test_namesakes_that_never_ran_together_are_neither_compared_nor_pooled(
    namesakes, judge, tmp_path
):
    every, large, project = namesakes
    small = project.run("small", ONCE, "-k", "small or first").expect(0)
    assert judge(small.folder, large.folder) == (2, {})
    for part in (small, large):
        shutil.copytree(part.folder, tmp_path / part.folder.name)
    _, cases = judge(every.folder, tmp_path)
    assert [case["change_percent"] for case in cases.values()] == pytest.approx([0] * 8, abs=2)


def test_another_root_folder_keeps_the_history(namesakes, judge):
    _, large, project = namesakes
    inside = project.run("inside", ONCE, "--rootdir=second", "second/test_ops.py").expect(0)
    assert [row["of_test"] for row in inside.rows] == ["test_ops.test_scale"]
    assert list(judge(large.folder, inside.folder)[1]) == [
        "test_ops.test_scale/cache:warm/timer:kernel"
    ]


def test_no_failing_test_passes_the_regression_check(tmp_path, judge):
    project = Project(tmp_path, {"test_it.py": FAULTS})
    old = project.run("old", ONCE).expect(0)
    new = project.run("new", "--launchbench-repetitions=2", FAULTS="1").expect(1)
    code, cases = judge(old.folder, new.folder)
    assert code == 1
    assert all(case["old_ns"] for case in cases.values())
    found = {name.split("/")[0].removeprefix("test_it.test_"): cases[name] for name in cases}
    failing = {name: found[name]["detail"] for name in found if "fail" in found[name]["verdict"]}
    raised = "the test failed: RuntimeError: no launch"
    assert failing == {
        "fails_afterwards": "the test failed: AssertionError: wrong output",
        "raises_afterwards": raised,
        "given": raised,
        "raises_in_set_up": raised,
        "raises_in_teardown": raised,
        "fails_in_one_process": f"in another process, {raised}",
        "crashes_in_one_process": "in another process, the test ended pytest with code 7",
    }
    for name in ("skips_afterwards", "fails_as_expected"):
        assert found[name]["detail"].startswith("measured before, skipped now")
    assert list(new.medians("family")) == ["python/test_it.test_healthy"]


@pytest.mark.parametrize(
    ("text", "option", "code"),
    [
        ("def test_other(): assert False", "--exitfirst", 2),
        ("import missing", "--continue-on-collection-errors", 1),
    ],
)
def test_tests_that_never_ran_do_not_pass_the_regression_check(
    speed, judge, tmp_path, text, option, code
):
    files = {"test_it.py": SPEED, "test_next.py": text, "test_ops.py": SCALE.format(10_000)}
    new = Project(tmp_path, files).run("new", ONCE, option).expect(1)
    assert judge(speed[1].folder, new.folder)[0] == code


def test_it_needs_nothing_that_pytest_6_lacks(tmp_path):
    project = Project(tmp_path, {"test_ops.py": SCALE.format(10_000)})
    done = project.run("out", ONCE, start=("-c", AS_PYTEST_6)).expect(0)
    assert done.medians("family") == {"python/test_ops.test_scale": 10_080}
