import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from programs import DATA, Finished, Program, wait_for

pytestmark = pytest.mark.clocked
SLOW = ("--filter", "probe/logged", "--axis", "ms=100")


def logged(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def is_running(pid):
    try:
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_each_fault_costs_one_row(faulty):
    result = faulty.run("--filter", "fault/host", "--timeout", 2, "--repetitions", 3).expect(1)
    expected = {
        "before": ("measured", ""),
        "segfault": ("crashed", "SIGSEGV"),
        "abort": ("crashed", "SIGABRT"),
        "exit": ("crashed", "status 0"),
        "hang": ("timeout", "--timeout"),
        "throw": ("failed", 'planted, with "quotes"'),
        "skip": ("skipped", "planted reason"),
        "garble": ("crashed", "garbled"),
        "mid_message": ("crashed", "SIGKILL"),
        "wrong": ("failed", "wrong result"),
        "nan": ("failed", "not a finite number"),
        "unmeasured": ("failed", "without measuring"),
        "second_time": ("failed", "wrong result"),
        "no_memory": ("skipped", "more host memory"),
        "no_device_memory": ("skipped", "cudaErrorMemoryAllocation"),
        "old_driver": ("skipped", "cudaErrorCallRequiresNewerDriver"),
        "no_feature": ("skipped", "cudaErrorNotSupported"),
        "bad_call": ("failed", "cudaErrorInvalidValue"),
        "after": ("measured", ""),
    }
    rows = result.by("how")
    for how, (outcome, note) in expected.items():
        assert rows[how]["outcome"] == outcome, how
        assert note in rows[how]["note"]
    assert result.medians("how") == {"before": 100, "after": 100}
    assert len(result.json["benchmarks"]) == 6
    assert len(result.json["unmeasured"]) == 17
    assert max(map(len, result.stdout.splitlines()[:-1])) <= 100


def test_plain_google_benchmarks_are_supervised_too(faulty):
    rows = faulty.run("--filter", "^plain").expect(1).by("name")
    assert rows["plain/8/manual_time"]["median_ns"] == "2000000"
    assert rows["plain/8/manual_time"]["metric_name"] == "8"
    assert rows["plain_error"]["outcome"] == "failed"
    assert rows["plain_crash"]["outcome"] == "crashed"


def test_repetitions_have_their_own_process_and_seeded_order(faulty, tmp_path):
    def orders(log, *arguments):
        faulty.run("--filter", "probe/logged", *arguments, env={"CASE_LOG": log}).expect(0)
        by_process = {}
        for pid, case in logged(tmp_path / log):
            by_process[pid] = (*by_process.get(pid, ()), case)
        return list(by_process.values())

    first = orders("a")
    assert len(set(first)) == 3
    assert all(sorted(order) == [1, 2, 3, 4, 5, 6] for order in first)
    assert orders("b") == first
    assert orders("c", "--seed", 2) != first


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_keeps_its_cases_and_resumes(faulty, tmp_path, stop):
    log = tmp_path / "log"
    process = faulty.start(*SLOW, "--out", "out", env={"CASE_LOG": "log"})
    wait_for(lambda: len(logged(log)) >= 3)
    process.send_signal(stop)
    assert process.wait() == (-stop if stop == signal.SIGKILL else 130)
    wait_for(lambda: not is_running(logged(log)[-1][0]))
    if stop != signal.SIGKILL:
        saved = Finished(130, "", "", tmp_path / "out")
        assert len(saved.medians("i")) >= 2
        assert saved.json["context"]["complete"] is False
    with (tmp_path / "out/journal.jsonl").open("a") as journal:
        journal.write('{"cut short')

    result = faulty("--resume", out="out", env={"CASE_LOG": "log"}).expect(0)
    assert [row["repetitions"] for row in result.rows] == ["3"] * 6
    assert result.json["context"]["complete"] is True
    assert len(logged(log)) <= 6 * 3 + 1


def test_a_busy_worker_dies_with_its_supervisor(faulty, tmp_path):
    process = faulty.start("--filter", "logged", "--axis", "ms=60000", env={"CASE_LOG": "log"})
    wait_for(lambda: logged(tmp_path / "log"))
    worker = logged(tmp_path / "log")[0][0]
    assert is_running(worker)
    process.kill()
    process.wait()
    wait_for(lambda: not is_running(worker), seconds=10)


def test_resume_refuses_another_build_or_plan(faulty, tmp_path):
    faulty("--filter", "probe/zero", out="out").expect(0)
    assert "other cases" in faulty("--resume", "--filter", "probe", out="out").expect(2).stderr
    blocking = faulty("--resume", out="out", env={"CUDA_LAUNCH_BLOCKING": "1"})
    assert "other CUDA variables" in blocking.expect(2).stderr
    rebuilt = Path(shutil.copy(faulty.path, tmp_path / "rebuilt"))
    with rebuilt.open("ab") as program:
        program.write(b"changed")
    assert "another build" in Program(rebuilt, tmp_path)("--resume", out="out").expect(2).stderr


def test_resume_keeps_the_timeout(faulty, tmp_path):
    journal = faulty("--filter", "how:hang", "--timeout", 0.2, out="out").folder / "journal.jsonl"
    journal.write_text(journal.read_text().splitlines(keepends=True)[0])
    assert "within 0.2 s" in faulty("--resume", out="out").expect(1).stderr


def test_a_version_1_journal_gives_the_same_rows(faulty, tmp_path):
    """Only the build and the machine are replaced, which a resume rightly insists on."""
    ours = faulty("--filter", "probe/zero", out="now").folder / "journal.jsonl"
    here = json.loads(ours.read_text().splitlines()[0])["run"]
    first, *records = (DATA / "format1/journal.jsonl").read_text().splitlines()
    header = json.loads(first)
    header["run"] |= {key: here[key] for key in ("build", "host", "environment")}
    (tmp_path / "old").mkdir()
    (tmp_path / "old/journal.jsonl").write_text("\n".join([json.dumps(header), *records, ""]))
    resumed = faulty("--resume", out="old").expect(1)
    for now, then in zip(resumed.rows, Finished(1, "", "", DATA / "format1").rows, strict=True):
        assert now.items() >= then.items()


def test_results_are_not_overwritten_and_a_folder_is_not_shared(faulty, tmp_path):
    process = faulty.start(*SLOW, "--out", "out", env={"CASE_LOG": "log"})
    wait_for(lambda: logged(tmp_path / "log"))
    for extra in ([], ["--resume"]):
        assert "another run" in faulty(*SLOW, *extra, out="out").expect(2).stderr
    assert process.wait() == 0
    before = (tmp_path / "out/results.csv").read_bytes()
    assert "already holds results" in faulty(*SLOW, out="out").expect(2).stderr
    assert (tmp_path / "out/results.csv").read_bytes() == before


def test_a_full_disk_leaves_earlier_files_whole(faulty, tmp_path):
    def with_room(size):
        return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}

    stopped = faulty("--filter", "probe/logged", out="out", **with_room(2000)).expect(1)
    assert "cannot write out/journal.jsonl" in stopped.stderr
    lines = (tmp_path / "out/journal.jsonl").read_text().splitlines()
    assert len([json.loads(line) for line in lines]) > 2
    whole = faulty("--resume", out="out").expect(0).json

    again = faulty("--resume", out="out", **with_room(500)).expect(1)
    assert "cannot write out/results.json" in again.stderr
    assert again.json == whole
    assert len(list(again.folder.iterdir())) == 3


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_that_reaches_the_worker_first_costs_no_row(faulty, tmp_path, stop):
    log = tmp_path / "log"
    process = faulty.start(*SLOW, "--repetitions", 1, "--out", "out", env={"CASE_LOG": "log"})
    wait_for(lambda: logged(log))
    os.kill(logged(log)[0][0], stop)
    time.sleep(0.02)
    process.send_signal(stop)
    process.wait()
    assert len(faulty("--resume", out="out").expect(0).medians("i")) == 6


def test_a_suspended_supervisor_blames_no_case(faulty, tmp_path):
    options = ["--repetitions", 1, "--timeout", 1, "--out", "out"]
    process = faulty.start(*SLOW, *options, env={"CASE_LOG": "log"})
    wait_for(lambda: logged(tmp_path / "log"))
    process.send_signal(signal.SIGSTOP)
    time.sleep(1.2)
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 0


@pytest.mark.parametrize("streams", ["2>&1 | true", ">&- 2>&-"])
def test_output_that_goes_nowhere_costs_no_row(faulty, tmp_path, streams):
    command = f'"$0" --filter probe/logged --axis ms=20 --out out {streams}'
    subprocess.run(["sh", "-c", command, faulty.path], cwd=tmp_path, check=False)
    assert len(Finished(0, "", "", tmp_path / "out").medians("i")) == 6


def test_an_ignored_sigchld_hides_no_cause(faulty):
    ignoring = {"preexec_fn": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)}
    assert "SIGABRT" in faulty.once("how:abort", **ignoring).expect(1).rows[0]["note"]


@pytest.mark.parametrize(
    "setting",
    [
        "MIN_WARMUP_TIME=50",
        "OUT_FORMAT=xml",
        "DRY_RUN=true",
        "REPETITIONS=4",
        "TIME_UNIT=years",
        "FILTER=nothing",
        "LIST_TESTS=true",
    ],
)
def test_googles_variables_change_no_row(faulty, setting):
    name, value = setting.split("=")
    result = faulty.once("^plain/8|logged/i:1/", "--timeout", 5, env={f"BENCHMARK_{name}": value})
    rows = [(row["median_ns"], row["samples"]) for row in result.expect(0).rows]
    assert rows == [("1000", "1"), ("2000000", "1")]


def test_threads_do_not_divide_a_time_and_counters_are_medians(faulty):
    rows = faulty.once("^threaded|^slow_start").expect(0).rows
    assert [row["median_ns"] for row in rows] == ["2000000"] * 3
    assert rows[-1]["call"] == "2"


def test_an_interrupt_leaves_no_process_or_scratch_folder(faulty, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    options = ["--filter", "probe/daemon", "--benchmark_format=json"]
    process = faulty.start(*options, env={"CASE_LOG": "log", "TMPDIR": str(scratch)})
    wait_for(lambda: logged(tmp_path / "log"))
    assert list(scratch.iterdir())
    process.terminate()
    assert process.wait() == 130
    assert not is_running(logged(tmp_path / "log")[0][0])
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(("unlucky", "tried", "outcome"), [(2, 3, "measured"), (9, 6, "failed")])
def test_a_case_that_fails_by_chance_gets_other_workers(faulty, tmp_path, unlucky, tried, outcome):
    log = tmp_path / "log"
    done = faulty.once("probe/unlucky", f"--axis=workers={unlucky}", env={"CASE_LOG": str(log)})
    assert (done.rows[0]["outcome"], len(set(log.read_text().split()))) == (outcome, tried)
