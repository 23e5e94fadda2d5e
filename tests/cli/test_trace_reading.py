"""Traces as people really save them, and files that are no traces."""

import gzip
import json
import os
import re
import sqlite3
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from made_traces import Trace, launch_bound

fuzzed = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def with_an_upload(trace):
    trace.upload(50)
    launch_bound(trace)


def small():
    return Trace().loop(with_an_upload, steps=3)


def figures(done):
    run = done.expect(0).process["run"]
    names = ("steps", "mean_step_ns", "gpu_ops", "gpu_busy_ns", "gpu_span_ns")
    return [run[name] for name in names]


FIGURES = pytest.approx([3, 1_303_000, 123, 540_000, 3_903_000], rel=1e-4)


def later_by(microseconds, text):
    return re.sub(rb'"ts": (\d+)', lambda ts: b'"ts": %d.001' % (int(ts[1]) + microseconds), text)


@pytest.mark.parametrize(
    "save",
    [
        Trace.json,
        Trace.json_of_2021,
        lambda trace: gzip.compress(trace.json()),
        lambda trace: b"\xef\xbb\xbf" + trace.json().replace(b"\n", b"\r\n"),
        lambda trace: json.dumps(trace.events[::-1]).encode(),
        lambda trace: json.dumps(trace.document(), sort_keys=True, separators=",:").encode(),
        lambda trace: later_by(1_700_000_000_000_000, trace.json()),
        lambda trace: trace.json().replace(b'"bytes"', b'"memory bandwidth": inf, "bytes"'),
        lambda trace: trace.json().replace(b'"grid"', b'"x": [-nan(ind), NaN], "grid"'),
        lambda trace: trace.json().replace(b"\n  }\n ]", b",\n  },\n ]"),
        lambda trace: trace.json().replace(b'"host_name"', b'"traceName": "C:\\Users\\", "x"'),
    ],
)
def test_every_spelling_gives_the_same_figures(advise_on, save):
    done = advise_on(save(small()))
    assert figures(done) == FIGURES
    assert not {"cut_off", "unusable_events"} & {*done.process["doubt_tags"]}


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (b"a\xffb", "a\ufffdb"),
        (b"a\x1b[2J\x00\nb", "a\x1b[2J\x00\nb"),
        (b'say "hi", and {"a": "b"}', 'say "hi", and {"a": "b"}'),
        (b"C:\\Users\\new\\", "C:\\Users\\new\\"),
        (b"\\u00e9\\t", "é\t"),
    ],
)
def test_a_name_that_was_not_escaped_is_kept(advise_on, written, read):
    done = advise_on(small().json().replace(b'"mul"', b'"' + written + b'"'))
    assert figures(done) == FIGURES
    assert read in [kernel["name"] for kernel in done.process["kernels"]]
    assert "\x1b" not in done.stderr


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_is_cut_off_gives_what_it_holds(advise_on, pack):
    whole = pack(small().json())
    done = advise_on(whole[: len(whole) * 3 // 4]).expect(0)
    assert 40 < done.process["run"]["gpu_ops"] < 123
    assert "[cut_off] The file is cut off" in done.text


def test_events_with_impossible_times_are_counted_and_left_out(advise_on):
    trace = small()
    trace.add("kernel", "unfinished", 0, 0, device=0, stream=7)
    trace.add("kernel", "backwards", 2000, 1000, device=0, stream=7)
    done = advise_on(trace.json())
    assert figures(done) == FIGURES
    assert "[unusable_events] 2 events" in done.text


def only(category):
    return json.dumps([each for each in small().events if each["cat"] == category]).encode()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "it is empty"),
        (b"name,time\n", "neither the JSON of PyTorch's profiler nor an SQLite export"),
        (b'{"benchmarks": []}', "has no traceEvents. Record one with torch.profiler"),
        (b'{"traceEvents": [{"ph": "X", "cat": "v8"}]}', "not one of PyTorch's profiler"),
        (only("cpu_op"), "no GPU activity, only the host's. Record one with torch.profiler"),
        (only("cpu_op")[:-99], "cut off or damaged before any of the GPU's work"),
        (b"[" * 100_000, "nested over 64 deep"),
        (b'[{"name": "' + b"x" * (9 << 20) + b'"}]', "over the limit of 8 MiB"),
        (gzip.compress(b"[" + (b"{}," + b" " * 999) * 80_000), "over 200 times its size"),
        (small().json().replace(b'"ts": 1000,', b'"ts": 1e15,'), "over 100 days apart"),
        (small().json().replace(b'"pid": 4321', b'"pid": 5', 1), "it holds several processes"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_cannot_be_used_is_refused_with_its_cause(advise_on, contents, message):
    done = advise_on(contents).expect(2)
    assert "my trace 0.json cannot be used: " in done.text
    assert message in done.text
    assert not done.folder.exists()


def test_earlier_advice_is_not_overwritten(advise_on, launchbench):
    folder = advise_on(small().json()).folder
    again = launchbench("advise", "--from", "my trace 0.json", out=folder)
    assert "holds other advice" in again.expect(2).stderr
    assert "but not the timelines or traces" in advise_on(folder).expect(2).text


def change(path, *statements):
    with closing(sqlite3.connect(path)) as database, database:
        for statement in statements:
            database.execute(statement)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_export_gives_the_same_figures_and_is_left_alone(advise_on, tmp_path, pack):
    (tmp_path / "own").mkdir()
    path = small().export(tmp_path / "own/a b?mode=rw%41.sqlite")
    change(path, "PRAGMA journal_mode = WAL")
    path.write_bytes(contents := pack(path.read_bytes()))
    done = advise_on(path)
    assert figures(done) == FIGURES
    assert {"aten::add", "[[8, 8], []]"} <= {*done.process["operators"][0].values()}
    assert [(each, each.read_bytes()) for each in path.parent.iterdir()] == [(path, contents)]


def test_the_processes_of_an_export_are_kept_apart(advise_on, tmp_path):
    small().export(tmp_path / "two.sqlite", pid=7)
    Trace().loop(launch_bound, steps=5).export(tmp_path / "two.sqlite", pid=8)
    done = advise_on("two.sqlite").expect(0)
    assert [each["run"]["gpu_ops"] for each in done.processes] == [123, 200]
    assert all("not recorded" not in str(each["totals"]) for each in done.processes)


def test_nothing_of_the_owners_environment_is_copied(advise_on, tmp_path):
    path = small().export(tmp_path / "a.sqlite")
    for table in ("TARGET_INFO_SYSTEM_ENV", "META_DATA_CAPTURE", "PROCESSES"):
        change(path, f"CREATE TABLE {table} AS SELECT 'Hostname' name, 'hush' value, 4321 pid")
    change(path, "INSERT INTO StringIds VALUES (NULL, 'TOKEN=hush')")
    done = advise_on(path).expect(0)
    assert "hush" not in done.stderr + "".join(each.read_text() for each in done.folder.iterdir())


def test_a_view_in_an_export_is_not_run(advise_on, tmp_path):
    path = small().export(tmp_path / "a.sqlite")
    endless = "WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL SELECT start FROM n) SELECT * FROM n"
    change(path, f"CREATE VIEW CUPTI_ACTIVITY_KIND_MEMSET AS {endless}")
    assert figures(advise_on(path)) == FIGURES


def test_an_export_that_is_cut_off_gives_what_it_holds(advise_on, tmp_path):
    path = Trace().loop(launch_bound, steps=50).export(tmp_path / "a.sqlite")
    os.truncate(path, path.stat().st_size // 2)
    done = advise_on(path).expect(0)
    assert 0 < done.process["run"]["gpu_ops"] < 2000
    assert "cut_off" in done.process["doubt_tags"]


def test_a_graph_that_was_traced_as_a_whole_keeps_the_gpu_busy(advise_on, tmp_path):
    def replay(trace):
        trace.graph([900])
        trace.wait()

    path = Trace().loop(replay).export(tmp_path / "a.sqlite")
    change(path, "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME TO CUPTI_ACTIVITY_KIND_GRAPH_TRACE")
    done = advise_on(path).expect(0)
    assert done.process["step"]["bound"] == "GPU-bound"
    assert "--cuda-graph-trace=node" in done.text


def test_another_database_is_named_as_such(advise_on, tmp_path):
    change(tmp_path / "a.sqlite", "CREATE TABLE people (name)")
    assert "no export of Nsight Systems. Record one with nsys" in advise_on("a.sqlite").text


def test_a_report_goes_through_nsys_or_else_the_command_is_given(advise_on, tmp_path):
    small().export(tmp_path / "exported")
    (tmp_path / "my run.nsys-rep").write_text("NVIDIA Tegra Profiler Report")
    without = advise_on("my run.nsys-rep", env={"PATH": str(tmp_path)}).expect(2)
    assert "nsys export --type sqlite 'my run.nsys-rep'" in without.text

    nsys = tmp_path / "nsys"
    nsys.write_text(f'#!/bin/sh\n[ -f "$6" ] && /bin/cp {tmp_path}/exported "$5"\n')
    nsys.chmod(0o755)
    assert figures(advise_on("my run.nsys-rep", env={"PATH": str(tmp_path)})) == FIGURES


def ends_well(done):
    assert done.code in (0, 2), done.stderr
    assert "\x1b" not in done.stderr
    assert done.code == 0 or "cannot be used" in done.text


ODD = [None, -1, 0, 7, 2**40, 2**63, -(2**63), 1e300, 0.5, "", "\x1b[2J", "kernel", [], {}, [0, 9]]


@fuzzed
@given(data=st.data())
def test_no_value_in_a_trace_crashes_it(advise_on, data):
    trace = Trace().loop(
        lambda own: (own.upload(9), own.graph([1, 2]), own.launch(), own.wait()), 4
    )
    places = [(part, key) for each in trace.events for part in (each, each["args"]) for key in part]
    for index in data.draw(st.lists(st.integers(0, len(places) - 1), min_size=1, max_size=6)):
        part, key = places[index]
        part[key] = data.draw(st.sampled_from(ODD))
    ends_well(advise_on(trace.json()))


@pytest.mark.parametrize("is_an_export", [False, True])
@fuzzed
@given(edits=st.lists(st.tuples(st.floats(0, 0.999), st.binary(max_size=4)), min_size=1))
def test_no_damage_to_a_file_crashes_it(advise_on, tmp_path, is_an_export, edits):
    path = tmp_path / "whole"
    if not path.exists():
        small().export(path) if is_an_export else path.write_bytes(small().json())
    contents = bytearray(path.read_bytes())
    for share, replacement in edits:
        start = int(share * len(contents))
        contents[start : start + len(replacement)] = replacement
    ends_well(advise_on(bytes(contents)))
