"""`launchbench-judge` with real workers, on NumPy's arrays and made-up times."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from candidates import COMMAND, ENVIRONMENT, HEAD, REFERENCE, RIGHT, candidate, write_batch
from programs import DATA, Finished, read_csv, wait_for


@pytest.fixture
def judge(tmp_path):
    def run(*options, files=("reference.py", "candidates"), command=COMMAND):
        words = [*command, *files, "--out", "out", *map(str, options)]
        env = os.environ | ENVIRONMENT
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)
        return Finished(done.returncode, done.stdout, done.stderr, tmp_path)

    return run


def rows_in(folder):
    return {row["candidate"]: row for row in read_csv(folder / "results.csv")}


def test_each_way_to_go_wrong_costs_one_row(judge, tmp_path):
    write_batch(
        tmp_path,
        crashes=candidate("os.abort()"),
        exits=candidate("sys.exit(0)"),
        fast=candidate(RIGHT, before="print('a greeting')"),
        hangs=candidate("time.sleep(99)"),
        positive_only=candidate("x + self.bias"),
        same=candidate(RIGHT, ns=4000, kernel="theirs"),
        silent=candidate("None"),
        unparsed="def (",
    )
    done = judge("--timeout", 3, "--jobs", 8).expect(1)
    rows = rows_in(tmp_path / "out")
    assert {name: (row["verdict"], row["outcome"]) for name, row in rows.items()} == {
        "crashes.py": ("wrong", "crashed"),
        "exits.py": ("wrong", "failed"),
        "fast.py": ("right", "measured"),
        "hangs.py": ("cannot tell", "timeout"),
        "positive_only.py": ("wrong", "failed"),
        "same.py": ("right", "measured"),
        "silent.py": ("wrong", "failed"),
        "unparsed.py": ("wrong", "failed"),
    }
    fast, same = rows["fast.py"], rows["same.py"]
    assert float(fast["speedup_low"]) < float(fast["speedup"]) == 2 < float(fast["speedup_high"])
    assert [(row["own_kernels"], row["speed"]) for row in (fast, same)] == [
        ("1", "faster"),
        ("0", "tied"),
    ]
    assert "SyntaxError" in rows["unparsed.py"]["note"]
    assert "2 right, 5 wrong, 1 cannot tell." in done.stdout
    assert "a greeting" not in done.stdout
    assert "a greeting" in (tmp_path / "out/logs/fast.py.txt").read_text()


def test_a_candidate_can_neither_see_nor_change_the_reference(judge, tmp_path):
    looks = "import gc; assert not [e for e in gc.get_objects() if type(e).__name__ == 'Answer']"
    write_batch(
        tmp_path,
        a_patches=candidate("x + self.bias", before="np.maximum = lambda x, _: x"),
        b_looks=candidate(RIGHT, before=looks),
    )
    judge("--jobs", 1).expect(1)
    assert [row["verdict"] for row in rows_in(tmp_path / "out").values()] == ["wrong", "right"]


def test_only_the_candidates_own_code_and_helpers_are_run(judge, tmp_path):
    write_batch(
        tmp_path,
        helped=candidate(f"_helper.FACTOR * ({RIGHT})", before="import _helper"),
        misspelt=REFERENCE + "class NewModel(Model):\n    pass\n",
    )
    (tmp_path / "reference.py").write_text("import _helper\n" + REFERENCE)
    (tmp_path / "_helper.py").write_text("FACTOR = 2")
    (tmp_path / "candidates/_helper.py").write_text("FACTOR = 1")
    assert "it needs a class ModelNew" in judge().expect(1).stdout
    assert [row["verdict"] for row in rows_in(tmp_path / "out").values()] == ["right", "wrong"]


def test_an_edit_to_a_helper_of_a_helper_voids_the_verdict(judge, tmp_path):
    write_batch(tmp_path, helped=candidate(f"_near.FACTOR * ({RIGHT})", before="import _near"))
    (tmp_path / "candidates/_near.py").write_text("from _far import FACTOR")
    (tmp_path / "candidates/_far.py").write_text("FACTOR = 1")
    judge().expect(0)
    (tmp_path / "candidates/_far.py").write_text("FACTOR = 20")
    judge().expect(1)


def test_plain_functions_and_namesakes(judge, tmp_path):
    function = HEAD + "def negated(x):\n    return made_up.timed(1000, lambda: {})()\n"
    inputs = "def get_inputs():\n    return np.random.random(99)\n"
    (tmp_path / "reference.py").write_text(function.format("-x") + inputs)
    for folder in ("one", "two"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "k.py").write_text(function.format("0 - x"))
    judge(files=["reference.py", "one", "two/k.py"]).expect(0)
    assert list(rows_in(tmp_path / "out")) == ["one_k.py", "two_k.py"]


def test_it_goes_on_where_it_was_ended_and_judges_an_edited_file_again(judge, tmp_path):
    counted = "open('loaded', 'a').write('x')"
    waits = "open('waiting', 'w'); os.path.exists('go') or time.sleep(99)"
    write_batch(tmp_path, a=candidate(RIGHT, before=counted), b=candidate(RIGHT, before=waits))
    words = [*COMMAND, "reference.py", "candidates", "--out", "out", "--jobs", "1"]
    with subprocess.Popen(words, cwd=tmp_path, env=os.environ | ENVIRONMENT) as first:
        wait_for((tmp_path / "waiting").exists)
        assert "another run is using" in judge().expect(2).stderr
        first.send_signal(signal.SIGTERM)
    assert first.returncode == 130
    assert [row["outcome"] for row in rows_in(tmp_path / "out").values()] == ["measured", "skipped"]

    (tmp_path / "go").touch()
    with (tmp_path / "out/judged.jsonl").open("a") as journal:
        journal.write('{"key": "cut sho')
    judge().expect(0)
    assert (tmp_path / "loaded").read_text() == "x"
    write_batch(tmp_path, a=candidate("x"))
    judge().expect(1)
    assert [row["verdict"] for row in rows_in(tmp_path / "out").values()] == ["wrong", "right"]


def test_the_report_joins_the_parts_and_misses_one_that_is_not_there(judge, report, tmp_path):
    write_batch(tmp_path, a=candidate(RIGHT), b=candidate("x"), c=candidate(RIGHT))
    judge("--part", "1/2").expect(0)
    report("plot", tmp_path / "out", "--out", tmp_path / "half").expect(0)
    judge("--part", "2/2").expect(1)
    done = report("plot", tmp_path / "out", "--out", tmp_path / "whole").expect(0)
    assert done.stdout.count("a made-up GPU") == 1
    half, whole = ((tmp_path / each / "index.html").read_text() for each in ("half", "whole"))
    assert ("incomplete" in half, "incomplete" in whole) == (True, False)
    assert all(f"{name}.py" in whole for name in "abc")


@pytest.mark.parametrize(
    "as_saved", [bytes, bytes.rstrip, lambda text: text.replace(b"\n", b"\r\n")]
)
def test_a_journal_of_the_first_format_is_read(tmp_path, as_saved):
    from launchbench.judge.journal import Journal

    (tmp_path / "judged.jsonl").write_bytes(as_saved((DATA / "judged1/judged.jsonl").read_bytes()))
    verdicts = {each.candidate: each for each in Journal(tmp_path).verdicts.values()}
    assert {name: each.word for name, each in verdicts.items()} == {
        "fused.py": "right",
        "in_half.py": "wrong",
        "sign_lost.py": "wrong",
    }
    assert verdicts["fused.py"].row("rms_norm").metrics["speedup"] > 1


@pytest.mark.parametrize(
    ("reference", "options", "cause"),
    [
        ("x = 1", [], "it has no function get_inputs"),
        ("import absent", [], "cannot use the reference reference.py: ModuleNotFoundError"),
        (REFERENCE, ["--part", "3/2"], "takes I/N"),
        (REFERENCE, ["--timeout", "0"], "above 0"),
    ],
)
def test_bad_input_is_named(judge, tmp_path, reference, options, cause):
    write_batch(tmp_path, a=candidate(RIGHT))
    (tmp_path / "reference.py").write_text(reference)
    assert cause in judge(*options).expect(2).stderr


def test_other_results_and_a_damaged_journal_are_left_alone(judge, tmp_path):
    write_batch(tmp_path, a=candidate(RIGHT))
    shutil.copytree(DATA / "format1", tmp_path / "out")
    assert "already holds results" in judge().expect(2).stderr
    damaged = json.dumps({"judged": 1}) + "\n[]\n"
    (tmp_path / "out/judged.jsonl").write_text(damaged)
    assert "line 2 of" in judge().expect(2).stderr
    assert (tmp_path / "out/judged.jsonl").read_text() == damaged


def test_with_no_gpu_it_says_so(judge, tmp_path):
    write_batch(tmp_path, a=candidate(RIGHT))
    judge(command=[sys.executable, "-m", "launchbench.judge"]).expect(3)
