import os
import pty
import socket
import subprocess

import pytest
from programs import BUILD, NO_GPU, ROOT, read_csv, strict_json

SUITES = {"launch", "sync", "event", "graph", "kernel", "transfer", "jit", "startup", "host"}


def test_list_needs_no_gpu_and_quick_keeps_every_family(launchbench):
    names = launchbench("list", env=NO_GPU).expect(0).stdout.split()
    quick = launchbench("list", "--quick").stdout.split()
    assert "kernel/spin/us:10/timer:kernel" in names
    assert len(set(names)) == len(names)
    assert {name.split("/")[0] for name in names} == SUITES
    assert set(quick) < set(names)
    assert {tuple(n.split("/")[:2]) for n in quick} == {tuple(n.split("/")[:2]) for n in names}


def test_catalogue_page_is_current(launchbench):
    page = (ROOT / "docs/catalogue.md").read_text(encoding="utf-8")
    assert launchbench("list", "--catalogue").stdout == page


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--filter", "nothing_here"], "no case matches"),
        (["--filter", "("], "regular expression"),
        (["--axis", "n=0"], "from 1 to"),
        (["--axis", "n=-4"], "from 1 to"),
        (["--axis", "n=99999999999999999999"], "overflows"),
        (["--axis", "colour=red"], "no selected case has an axis"),
        (["--axis", "n=1:1000000:+1"], "1000000 cases"),
        (["--axis", "n=1:1000:+1", "--axis", "block=1:1001:+1"], "1001000 cases"),
        (["--repetitions", "0"], "whole number"),
        (["--timeout", "nan"], "takes a number"),
        (["--device", "-1"], "--device"),
        (["advise", "./program"], "a program comes after --"),
        (["--benchmark_min_time=1"], "--benchmark_min_time"),
        (["--benchmark_format=xml"], "xml"),
        (["--resume"], "--out"),
        (["--out", "/proc/nowhere"], "cannot create"),
        (["--benchmark_out=/proc/results.json"], "cannot write"),
        (["--trace", "/proc/trace.json"], "cannot write"),
        (["profile", "--nsys", "/nowhere/nsys"], "not a program"),
        (["--out", "r", "--trace", "r/results.json"], "the run's own files"),
        (["frobnicate"], "unknown command"),
    ],
)
def test_bad_usage_is_one_line_before_measuring(launchbench, tmp_path, arguments, cause):
    result = launchbench(*arguments).expect(2)
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_without_a_gpu_host_cases_are_still_saved(launchbench):
    result = launchbench.run("--filter", "host/clock|kernel/spin|startup", env=NO_GPU).expect(3)
    assert "no usable GPU" in result.stderr
    assert {(row["family"], row["outcome"]) for row in result.rows} == {
        ("host/clock", "measured"),
        ("kernel/spin", "skipped"),
        ("startup/phase", "skipped"),
    }


@pytest.mark.parametrize("command", [["devices"], ["selfcheck"], ["--filter", "startup"]])
def test_gpu_commands_name_the_missing_gpu(launchbench, command):
    assert "no usable GPU" in launchbench(*command, env=NO_GPU).expect(3).stderr


def test_old_driver_prints_both_versions(launchbench):
    path = f"{BUILD}/tests/old_driver:{os.environ.get('LD_LIBRARY_PATH', '')}"
    message = launchbench("devices", env={"LD_LIBRARY_PATH": path}).expect(3).stderr
    assert "supports CUDA 11.4" in message
    assert "built with CUDA 1" in message


def test_google_flags(launchbench, tmp_path):
    selection = ["--benchmark_filter=host/clock", "--benchmark_repetitions=2"]
    assert len(launchbench(*selection, "--benchmark_list_tests").stdout.split()) == 2
    flags = ["--benchmark_format=json", "--benchmark_out=x.csv", "--benchmark_out_format=csv"]
    result = launchbench(*selection, *flags).expect(0)
    assert len(strict_json(result.stdout)["benchmarks"]) == 4
    assert len(read_csv(tmp_path / "x.csv")) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["x.csv"]
    assert "will be replaced" in launchbench(*selection, *flags).stderr


def test_out_expands_host_device_and_rank(launchbench, tmp_path):
    options = {"env": {"SLURM_PROCID": "7"}, "out": "%h-%d-%r-%%"}
    launchbench("--filter", "host/nvtx", "--device", 2, **options).expect(0)
    assert (tmp_path / f"{socket.gethostname()}-2-7-%/results.csv").exists()


def test_colour_and_the_progress_bar_appear_only_on_a_terminal(faulty, tmp_path):
    arguments = ["--filter", "probe/logged", "--axis", "ms=60", "--repetitions", "1"]
    piped = faulty(*arguments)
    assert "\033" not in piped.stdout + piped.stderr
    screen, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    command = [faulty.path, *arguments]
    subprocess.run(command, stdout=terminal, stderr=terminal, cwd=tmp_path, env=env, check=True)
    shown = ""
    while "Results are in" not in shown:
        shown += os.read(screen, 65536).decode(errors="replace")
    assert "\033[1m" in shown
    assert "s left" in shown


def test_profile_explains_a_trace_that_was_not_imported(launchbench, tmp_path):
    nsys = tmp_path / "nsys"
    nsys.write_text("#!/bin/sh\ntouch trace.qdstrm\n")
    nsys.chmod(0o755)
    result = launchbench.run("profile", "--filter", "host/nvtx", "--nsys", nsys).expect(1)
    assert "libdw" in result.stderr
    assert result.rows[0]["outcome"] == "measured"


def test_debug_runs_cases_in_its_own_process_and_stops_at_a_fault(faulty):
    result = faulty("debug", "--filter", "host/how:(before|throw|after)/").expect(1)
    endings = [line.partition(": ")[2] for line in result.stdout.splitlines()]
    assert endings == ["ran", 'planted, with "quotes"']


def test_a_private_file_stays_private_when_it_is_replaced(launchbench, tmp_path):
    out = tmp_path / "private.json"
    out.touch(mode=0o600)
    launchbench("--filter=host/clock", "--quick", f"--benchmark_out={out}", env=NO_GPU).expect(0)
    assert "host/clock" in out.read_text()
    assert out.stat().st_mode & 0o777 == 0o600
