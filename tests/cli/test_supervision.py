import json
import resource
import shutil
import signal
from pathlib import Path

import pytest
from programs import DATA, Finished, Program, wait_for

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
    result = faulty.run("--filter", "fault/host", "--timeout", 2).expect(1)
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
        "after": ("measured", ""),
    }
    rows = result.by("how")
    for how, (outcome, note) in expected.items():
        assert rows[how]["outcome"] == outcome, how
        assert note in rows[how]["note"]
    assert result.medians("how") == {"before": 100, "after": 100}
    assert len(result.json["benchmarks"]) == 6
    assert len(result.json["unmeasured"]) == 12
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
    assert resumed.rows == Finished(1, "", "", DATA / "format1").rows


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
