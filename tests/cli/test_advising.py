"""The analysis of real runs, without a GPU.

tests/data/timeline1 has runs of the programs in examples/advise on an H100, with their paths cut
short. tests/data/advised has what 0.2.0 stored.
"""

import itertools
import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from programs import OF_0_2_0, strict_json


def advised(done):
    (process,) = strict_json((done.expect(0).folder / "advice.json").read_text())["processes"]
    return process


# Each true gain is that of the program's own switch, on the card that it was recorded on.
@pytest.mark.parametrize(
    ("name", "bound", "kind", "true_gain"),
    [
        ("train", "launch-bound", "graph", 5.91),
        ("side_by_side", "GPU-bound", "overlap", 4.59),
        ("prefetch", "bound by copies", "overlap", 1.64),
        ("host_beside", "host-bound", "overlap", 1.65),
        ("pageable", "bound by copies", "pageable", 3.51),
        ("allocations", "bound by allocations", "allocations", 2.72),
    ],
)
def test_the_gain_is_that_of_the_changed_program(analyse, name, bound, kind, true_gain):
    process = advised(analyse(name))
    step, best = process["step"], process["advice"][0]
    assert (step["bound"], best["kind"], process["doubts"]) == (bound, kind, [])
    assert best["run_gain"] == pytest.approx(true_gain, rel=0.1)
    assert best["run_gain_low"] < best["run_gain"] < best["run_gain_high"]
    assert step["busy_ns"] + sum(step["idle_ns"].values()) == pytest.approx(step["ns"], rel=0.02)
    run = process["run"]
    assert sum(part["ns"] for part in run["account"]) == pytest.approx(run["wall_ns"])


def test_a_loop_behind_a_slow_loader_is_promised_nothing(analyse):
    done = analyse("starved")
    process = advised(done)
    assert (process["step"]["bound"], process["advice"]) == ("input-bound", [])
    assert "If the input kept up, the loop could be" in done.text


def test_kernels_on_one_buffer_have_nothing_to_gain(analyse):
    done = analyse("in_turn")
    assert advised(done)["advice"] == []
    assert "no overlap that its addresses allow. Only faster kernels will help" in done.text
    assert "would free that core" in done.text


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def samples_between_calls(lines, strays, site):
    """One just before each call in the middle of the run. The strays lie within their calls."""
    calls = []
    for line in lines:
        numbers = line.get("calls", [])
        calls += zip(itertools.accumulate(numbers[0::7]), numbers[5::7], strict=True)
    middle = calls[len(calls) // 2 :][:5000]
    within = range(100, 100 + strays)
    return [
        [start + (1 if index in within else -1), thread, "running", site]
        for index, (start, thread) in enumerate(middle)
    ]


def test_without_addresses_overlap_is_neither_advised_nor_ruled_out(analyse, stored):
    path = stored("side_by_side")
    write_lines(path, [line | {"details": []} for line in lines_of(path)])
    done = analyse()
    assert (advised(done)["advice"], advised(done)["doubt_tags"]) == ([], ["addresses_not_seen"])
    assert "Only faster kernels" not in done.text


def test_waits_that_the_kernels_do_not_explain_are_doubted(analyse, stored):
    # As when another process takes turns on the GPU.
    path = stored("in_turn")
    lines = lines_of(path)
    for timing in (each for line in lines for each in line.get("timings", [])):
        timing[1] //= 4
    write_lines(path, lines)
    process = advised(analyse())
    assert (process["advice"], process["doubt_tags"]) == ([], ["unexplained_waits"])


@pytest.mark.parametrize("strays", [0, 1, 3])
def test_stray_samples_do_not_turn_the_programs_own_line_into_dispatch(analyse, stored, strays):
    """The sampler may read the clock within a launch, and the frames after it."""
    path = stored("train")
    lines = lines_of(path)
    own_site = sum(len(line.get("sites", [])) for line in lines)
    lines[-1].setdefault("sites", []).append([{"file": "a.py", "function": "prepare", "line": 4}])
    lines[-1]["samples"] = samples_between_calls(lines, strays, own_site)
    for line in lines[:-1]:
        line.pop("samples", None)
    write_lines(path, lines)
    assert advised(analyse())["step"]["bound"] == "host-bound"


def test_without_costs_the_range_is_wider(analyse, stored, tmp_path):
    known = advised(analyse("prefetch"))["advice"][0]
    (tmp_path / "run/costs.json").unlink()
    process = advised(analyse())
    assert process["doubt_tags"] == ["published_costs"]
    assert process["advice"][0]["run_gain_low"] < known["run_gain_low"]


def test_the_costs_come_from_cases_that_exist(launchbench, stored):
    (costs,) = json.loads(stored("prefetch").with_name("costs.json").read_text()).values()
    assert set(costs) <= set(launchbench("list").stdout.split())


def test_a_timeline_that_is_cut_short_gives_what_it_holds(analyse, stored):
    path = stored("side_by_side")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    process = advised(analyse())
    assert (process["doubt_tags"], process["advice"][0]["kind"]) == (["unfinished"], "overlap")


def test_other_line_ends_and_empty_lines_change_nothing(analyse, stored):
    clean = advised(analyse("prefetch"))
    path = stored("prefetch")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert advised(analyse()) == clean


@pytest.mark.parametrize("name", ["in_turn", "0.2.0/launches"])
@pytest.mark.parametrize(
    "text", ["", "{}\n", "[" * 50_000 + "\n", '{"timeline": 2, "format_version": 2}\n'], ids=len
)
def test_a_damaged_file_gets_one_line_that_names_it(analyse, stored, name, text):
    path = stored(name)
    path.write_text(text)
    (line,) = analyse().expect(2).stderr.splitlines()
    assert path.name in line


def places_in(value):
    members = value.items() if isinstance(value, dict) else enumerate(value[:8])
    for key, member in members:
        yield value, key
        if isinstance(member, (dict, list)):
            yield from places_in(member)


@pytest.mark.parametrize("name", ["host_beside", "0.2.0/endings"])
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_no_file_crashes_the_analysis(analyse, stored, name, data):
    path = stored(name)
    lines = lines_of(path)[:8] if path.suffix == ".jsonl" else [json.loads(path.read_text())]
    places = list(places_in(lines))
    values = st.sampled_from([None, -1, 0, 7, 2**40, 1e300, "", "\x1b[2J", "wait", [], {}, True])
    for index in data.draw(st.lists(st.integers(0, len(places) - 1), min_size=1, max_size=3)):
        parent, key = places[index]
        parent[key] = data.draw(values)
    write_lines(path, lines)
    done = analyse()
    assert done.code in (0, 2), done.stderr
    assert "\x1b" not in done.stderr


@pytest.mark.parametrize(
    ("name", "bound", "kind"),
    [
        ("launches", "launch-bound", "graph"),
        ("small_copies", "bound by copies", "small_copies"),
        ("gpu_bound", "GPU-bound", None),
    ],
)
def test_a_recording_of_0_2_0_keeps_its_advice(analyse, name, bound, kind):
    process = advised(analyse(f"0.2.0/{name}"))
    assert (process["step"]["bound"], process["doubt_tags"][0]) == (bound, "old_recording")
    assert [each["kind"] for each in process["advice"][:1]] == ([kind] if kind else [])


def test_a_recording_of_0_2_0_keeps_its_figures(analyse):
    (before,) = json.loads((OF_0_2_0 / "resnet18/advice.json").read_text())["processes"]
    now = advised(analyse("0.2.0/resnet18"))
    for figure in ("ns", "repeats", "calls", "busy_ns", "startup_ns", "warmup_ns"):
        assert now["step"][figure] == pytest.approx(before["step"][figure], rel=0.01)
    kernels = [sum(each["launches"] for each in one["kernels"]) for one in (before, now)]
    predicted = [one["advice"][0]["predictions"][0]["step_ns"] for one in (before, now)]
    assert kernels[1] == pytest.approx(kernels[0], rel=0.01)
    assert predicted[1] == pytest.approx(predicted[0], rel=0.05)


def test_a_recording_of_0_2_0_keeps_its_obstacles_and_places(analyse):
    text = analyse("0.2.0/endings").expect(0).text
    assert "bytes of 1 kernel differ" in text
    assert "1 of a warp" in text
    assert "(loops.cu:107). Use one cudaMemcpyAsync" in analyse("0.2.0/small_copies").text


def test_merging_copies_also_saves_what_their_engine_took_between_them(analyse):
    process = advised(analyse("0.2.0/small_copies"))
    steps = {each["kind"]: each["predictions"][0]["step_ns"] for each in process["advice"]}
    kernel_ns = process["kernels"][0]["ns"]
    assert kernel_ns < steps["small_copies"] < kernel_ns + 15_000
    assert steps.get("waits", process["step"]["ns"]) > 0.85 * process["step"]["ns"]


def test_launches_that_were_only_counted_are_skipped_for_a_capture_too(analyse, stored):
    def skip():
        return int(re.search(r"--skip (\d+)", analyse().expect(0).text)[1])

    path = stored("host_beside")
    header, *pieces = lines_of(path)
    logged = skip()
    operations = [each for piece in pieces for each in piece.get("operations", [])]
    kernels = {each.get("family", 0) for each in operations if "kernel" in each}
    start_ns = header["process"]["cuda_start_ns"] - 1000
    tick = {"start_ns": start_ns, "end_ns": start_ns, "tallies": [[one, 5, 0] for one in kernels]}
    write_lines(path, [header, *pieces, {"ticks": [tick]}])
    assert skip() == logged + 5


def test_costs_of_a_later_format_are_refused(analyse, stored):
    (stored("in_turn").parent / "costs.json").write_text('{"format_version": 2}')
    assert "costs.json has format version 2" in analyse().expect(2).text
