"""The timers against work of known length. The bounds are wide: they tell right from wrong."""

import subprocess
import sys

import pytest
from programs import wait_for

pytestmark = pytest.mark.gpu


def test_selfcheck_passes(launchbench):
    assert launchbench("selfcheck").expect(0).stdout.count("  ok") == 5


def test_every_family_runs_and_is_verified(launchbench):
    small = ["n=5000", "side=70", "nodes=4", "threads=2", "streams=2", "rounds=3"]
    small += ["group_blocks=2", "wave_percent=1"]
    result = launchbench.run("--quick", small=small).expect(0)
    measured = [row for row in result.rows if row["outcome"] == "measured"]
    assert {row["family"] for row in measured} == {row["family"] for row in result.rows}
    for row in measured:
        # These leave nothing behind that could be wrong.
        no_output = row["family"] in ("host/nvtx", "host/clock", "event/cost")
        bare_spin = row["family"] in ("kernel/spin", "event/timing")
        no_length = bare_spin and (row["us"] == "0" or row["timer"] == "enqueue")
        assert (row["verified"] == "false") == (no_output or no_length), row["name"]
    assert all(row["name"].endswith(f"timer:{row['timer']}") for row in measured)
    assert not [row["name"] for row in measured if "[cupti_overhead]" in row["note"]]
    # A path is never broken.
    lines = [line for line in result.stdout.splitlines() if str(result.folder) not in line]
    assert max(map(len, lines)) <= 100


def test_awkward_work_is_timed_truly_or_labelled(faulty):
    result = faulty.once("work/spin").expect(0)
    times, rows = result.medians("how", "timer"), result.by("how", "timer")
    plain = times["plain,kernel"]
    assert 5000 < plain < 8000
    assert times["delayed,kernel"] == pytest.approx(plain, abs=1000)
    assert times["delayed,event"] == pytest.approx(times["plain,event"], abs=2000)
    assert times["delayed,host"] > times["plain,host"] + 150_000
    assert times["twice,kernel"] == pytest.approx(2 * plain, abs=1000)
    assert times["waiting,kernel"] == pytest.approx(2 * plain, abs=1000)
    assert times["default_stream,kernel"] == pytest.approx(plain, abs=1000)
    assert times["default_stream,event"] > 5000
    assert "[gate_opened]" in rows["waiting,event"]["note"]
    assert "[gate_opened]" in rows["flood,event"]["note"]
    assert "[gate_opened]" not in rows["delayed,event"]["note"]
    assert "[stray_work]" in rows["stray,event"]["note"]


def test_cases_on_other_streams_do_not_slow_their_neighbours(launchbench):
    chain = "event/timing/us:0/gate:on/timer:graph"
    (alone,) = launchbench.once(chain).expect(0).medians("name").values()
    # The first is declared with Needs::own_worker, and the second is not.
    crowd = f"{chain}|launch/streams/streams:2/us:0/|event/dependency/link:other_stream"
    rows = launchbench.run("--filter", crowd, "--repetitions", 4).expect(0).json["benchmarks"]
    times = [row["real_time"] for row in rows if row["name"] == chain]
    assert times == pytest.approx([alone] * 4, rel=0.1)


def test_a_cold_cache_is_slower_and_refused_for_graphs(faulty):
    result = faulty.once("work/copy").expect(0)
    times = result.medians("cache", "timer")
    assert times["cold,kernel"] > times["warm,kernel"]
    assert result.by("cache", "timer")["cold,graph"]["outcome"] == "skipped"


def test_block_sleeps_and_spin_does_not_in_any_order(launchbench):
    axes = ["--axis", "mode=spin,block,hybrid", "--axis", "us=50000"]
    for row in launchbench.once("sync/mode", *axes).expect(0).rows:
        cpu = float(row["cpu_percent"])
        assert cpu > 80 if row["mode"] == "spin" else cpu < 20, row["name"]


def test_launch_blocking_turns_the_gate_off_and_says_so(launchbench):
    env = {"CUDA_LAUNCH_BLOCKING": "1"}
    result = launchbench.once("event/timing/us:10/|queue_depth", env=env).expect(0)
    assert all("[launch_blocking]" in row["note"] for row in result.rows if row["median_ns"])
    assert result.json["context"]["environment"]["CUDA_LAUNCH_BLOCKING"] == "1"


def test_limits_are_skips_that_name_the_limit(launchbench):
    axes = ["block=2048", "shared_kib=4096", "group_blocks=1Mi"]
    options = [word for axis in axes for word in ("--axis", axis)]
    rows = launchbench.once("block_size|shared_memory|launch/group", *options).expect(0).rows
    assert {row["outcome"] for row in rows} == {"skipped"}
    assert all(any(character.isdigit() for character in row["note"]) for row in rows)


def test_a_google_benchmark_gets_the_kernel_timer(faulty):
    (row,) = faulty.once("^adapted", "--quick").expect(0).rows
    assert (row["timer"], row["own_counter"]) == ("kernel", "3")
    assert 5000 < float(row["median_ns"]) < 8000
    assert float(row["items_per_second"]) == pytest.approx(1e9 / float(row["median_ns"]), rel=0.001)


def test_the_tick_is_measured_and_stored(launchbench):
    result = launchbench.once("kernel/spin/us:0|step:driver/loading:lazy").expect(0).json
    tick = result["context"]["gpu"]["tick_ns"]
    assert 1 <= tick <= 1100
    assert result["summaries"][0]["metrics"]["resolution_ns"] == tick


def test_another_process_at_work_on_the_gpu_is_noticed(launchbench, tmp_path):
    busy = ["--filter", "sync/mode/mode:spin", "--axis", "us=10000", "--budget", 3]
    other = launchbench.start(*busy, "--out", "other")
    try:
        journal = tmp_path / "other/journal.jsonl"
        wait_for(lambda: journal.exists() and '"record"' in journal.read_text())
        wait_for(lambda: "[gpu_shared]" in launchbench.once("kernel/spin/us:0").rows[0]["note"], 5)
    finally:
        other.terminate()
        other.wait()


def test_a_process_that_only_holds_a_context_does_not_share_the_gpu(launchbench):
    script = "import ctypes; cuda = ctypes.CDLL('libcuda.so.1'); cuda.cuInit(0);"
    script += "print(cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)); input()"
    command = [sys.executable, "-u", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as idle:
        assert idle.stdout.readline() == b"0\n"
        rows = launchbench.once("kernel/spin").expect(0).rows
        idle.communicate(b"\n")
    assert not [row["name"] for row in rows if "gpu_shared" in row["warnings"]]


@pytest.mark.unsanitized("hides CUPTI")
def test_without_cupti_another_timer_stands_in_and_says_so(faulty, tmp_path):
    for major in (12, 13):
        name = f"libcupti.so.{major}"
        command = ["c++", "-shared", "-xc++", "/dev/null", f"-Wl,-soname,{name}", "-o", name]
        subprocess.run(command, cwd=tmp_path, check=True)
    env = {"LD_PRELOAD": " ".join(map(str, tmp_path.glob("libcupti*")))}
    selection = "work/(spin/how:(plain|waiting)|copy/cache:cold)/timer:kernel"
    rows = faulty.once(selection, env=env).expect(0).by("how", "cache")
    timers = {key: row["timer"] for key, row in rows.items()}
    assert timers == {"plain,": "graph", "waiting,": "event", ",cold": "event"}
    assert all("no_cupti" in row["warnings"] for row in rows.values())
    assert 5000 < float(rows["plain,"]["median_ns"]) < 8000


def test_debug_goes_on_after_a_case_that_resets_the_device(launchbench):
    selection = (
        "kernel/spin/us:1/|step:(driver|reset)/loading:lazy|sync/mode/mode:spin/wait:stream/us:0/"
    )
    assert launchbench("debug", "--filter", selection).expect(0).stdout.count(": ran") == 4
