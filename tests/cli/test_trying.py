"""`try` in real processes on the stand-in driver, where a block takes a nanosecond."""

import json
import shutil
import statistics
import struct
import subprocess

import pytest
from programs import BUILD, DATA, NO_GPU, read_csv, strict_json

pytestmark = pytest.mark.clocked
SAMPLER = BUILD / "tests/pretend/launchbench_pretend_sampler"
SAMPLES = BUILD / "tests/sample_kernels.cubin"
FIRST = "_Z5firstPKfPf"
POINTERS = [
    {"bytes": list(at.to_bytes(8, "little")), "is_fixed": True, "pointer_offsets": [0]}
    for at in (0x7F0000001000, 0x7F0000002000)
]
TWO_SIZES = {"bytes": list(struct.pack("<ii", 64, 768)), "is_fixed": True, "pointer_offsets": []}
OUTPUT = {"label": "argument 2", "parameter": 1, "offset": 0, "distance": 0, "count": 1}
OUTPUT |= {"scalar": 11, "relative_tolerance": 1e-4, "absolute_tolerance": 0}


def checksum_of(data):
    total = len(data)
    whole = len(data) // 8 * 8
    words = [int.from_bytes(data[at : at + 8], "little") for at in range(0, whole, 8)]
    for word in [*words, *data[whole:]]:
        product = (total ^ word) * 0x9E3779B97F4A7C15 % 2**64
        total = (product << 29 | product >> 35) % 2**64
    return total


def code_of(symbol):
    """A kernel's instructions, as the ELF file's own tables give them."""
    table = subprocess.check_output(
        ["readelf", "-SW", SAMPLES], text=True, stderr=subprocess.DEVNULL
    )
    (line,) = [each for each in table.splitlines() if f" .text.{symbol} " in each]
    offset, size = (int(word, 16) for word in line.partition("PROGBITS")[2].split()[1:3])
    return SAMPLES.read_bytes()[offset : offset + size]


def shape(blocks):
    return {"grid": [blocks, 1, 1], "block": [1, 1, 1], "cluster": [0, 0, 0], "shared_bytes": 0}


def replacement(blocks, symbol=""):
    return {
        "label": f"{symbol or 'own'} blocks={blocks}",
        "edit": f"change the grid to {blocks}",
        "ns": blocks,
        "code_file": "swap-1.cubin" if symbol else "",
        "code_checksum": checksum_of(SAMPLES.read_bytes()),
        "symbol": symbol,
        "shape": shape(blocks),
        "cooperative": False,
        "variables": [],
    }


@pytest.fixture
def tuned(tmp_path):
    """Makes a folder as `tune` would, for the launches of that many blocks."""

    def make(*replacements, blocks=100_000, name="tuned", **changes):
        swap = {"format_version": 1, "symbol": FIRST, "capability": 90, "shape": shape(blocks)}
        swap |= {"code_checksum": checksum_of(code_of(FIRST)), "ns": blocks, "refusal": ""}
        swap |= {"parameters": POINTERS, "outputs": [OUTPUT], "replacements": replacements}
        (tmp_path / name).mkdir()
        (tmp_path / name / "swap.json").write_text(json.dumps(swap | changes))
        shutil.copy(SAMPLES, tmp_path / name / "swap-1.cubin")

    return make


@pytest.fixture
def trial(launchbench, tmp_path):
    def run(*deeds, options=(), program=SAMPLER):
        command = ["--from", "tuned", "--out", "out", "--seed", 1, *options, "--", program, *deeds]
        done = launchbench("try", *command, env=NO_GPU)
        done.stderr = " ".join(done.stderr.split())
        if (tmp_path / "out/trial.json").exists():
            done.trial = strict_json((tmp_path / "out/trial.json").read_text())
        return done

    return run


@pytest.mark.parametrize("symbol", ["", "_Z7trustedPKfPf"], ids=["shape", "code"])
def test_the_steps_gain_is_measured_and_other_sizes_pass(tuned, trial, report, tmp_path, symbol):
    tuned(replacement(20_000, symbol))
    done = trial("steps").expect(0)
    assert done.stdout == "2998\n"
    assert (done.trial["verdict"], done.trial["passed"]) == ("faster", 1500)
    assert done.trial["gain"] == pytest.approx(400 / 240, rel=0.1)
    assert done.trial["gain_low"] < done.trial["gain"] < done.trial["gain_high"]
    assert done.trial["kernels"][0]["in_a_step"] == 2
    assert "Alone, first is 5.00× as fast" in done.stderr
    assert "being watched" not in done.stderr
    assert "change the grid to 20000" in done.stderr
    assert [row["outcome"] for row in read_csv(tmp_path / "out/results.csv")] == ["measured"] * 2
    report("plot", tmp_path / "out", "--out", tmp_path / "page").expect(0)
    assert (tmp_path / "page/trial.png").stat().st_size > 0


@pytest.mark.parametrize("loops", [1, 2])
def test_short_loops_that_never_wait_get_a_verdict(tuned, trial, loops):
    tuned(replacement(500_000), blocks=1_000_000)
    assert trial(*["few"] * loops).expect(0).trial["gain"] == pytest.approx(2, rel=0.1)


def test_a_step_that_becomes_launch_bound_is_said_to_gain_more_unwatched(tuned, trial):
    tuned(replacement(1))
    tuned(replacement(1), blocks=200_000, name="other")
    done = trial("steps", options=["--from", "other"]).expect(0)
    assert "being watched adds up to 2.00 µs to its 4 calls" in done.stderr


def test_a_short_step_that_the_gpu_fills_is_said_to_gain_more_too(tuned, trial):
    tuned(replacement(5_000))
    tuned(replacement(10_000), blocks=200_000, name="other")
    done = trial("steps", options=["--from", "other"]).expect(0)
    assert "the rebuilt program may gain more" in " ".join(done.stderr.split())


def test_the_layers_of_a_deep_step_are_not_taken_for_steps(tuned, trial):
    tuned(replacement(20_000))
    done = trial("deep").expect(0)
    assert done.trial["kernels"][0]["in_a_step"] == 100
    assert done.trial["gain"] == pytest.approx(20 / 12, rel=0.05)


def test_a_slower_replacement_gets_no_edit(tuned, trial):
    tuned(replacement(150_000))
    done = trial("steps").expect(0)
    assert done.trial["verdict"] == "slower"
    assert "permanent" not in done.stderr


def test_a_kernel_that_gains_in_a_step_that_does_not_is_explained(tuned, trial):
    tuned(replacement(20_000))
    done = trial("host_bound").expect(0)
    assert done.trial["gain"] == pytest.approx(1, abs=0.08)
    assert "launch-bound or host-bound" in done.stderr


@pytest.mark.parametrize("deed", ["late", "tenth"])
def test_a_replacement_that_is_wrong_on_some_data_has_no_gain(tuned, trial, deed):
    tuned(replacement(20_000, "_Z4errsPKfPf"))
    done = trial(deed).expect(1)
    assert done.trial["gain"] is None
    assert "element 0 of argument 2 is 0, and the program's own kernel gives -2" in done.stderr
    assert "as fast" not in done.stderr


def assert_gains_of_many_sides(trial, true_gains):
    """Each side runs for about 50 ms, so one stall of the host can move its mean by a third.

    So the median round must show the true gain, and the reported gain must be that of all rounds.
    """
    step_by_round = [{} for _ in trial["sides"]]
    for block in trial["blocks"]:
        step_by_round[block["side"]][block["round"]] = block["ns"] / block["steps"]
    own, *others = step_by_round
    for swapped, side, true_gain in zip(others, trial["sides"][1:], true_gains, strict=True):
        rounds = own.keys() & swapped.keys()
        usual_gain = statistics.median(own[each] / swapped[each] for each in rounds)
        assert usual_gain == pytest.approx(true_gain, rel=0.05)
        gain = sum(own[each] for each in rounds) / sum(swapped[each] for each in rounds)
        assert side["gain"] == pytest.approx(gain)


def test_several_folders_each_get_their_share_and_a_runner_up_its_turn(tuned, trial):
    tuned(replacement(50_000), replacement(75_000))
    tuned(replacement(40_000), blocks=200_000, name="more")
    done = trial("steps", "steps", options=["--from", "more", "--runners-up", 1]).expect(0)
    assert_gains_of_many_sides(done.trial, [400 / 140, 400 / 300, 400 / 350, 400 / 240])


def test_every_runner_up_really_runs_in_its_turns(tuned, trial):
    tuned(*(replacement(20_000) | {"label": name} for name in "abcd"))
    done = trial("steps", options=["--runners-up", 3]).expect(0)
    assert_gains_of_many_sides(done.trial, [400 / 240] * 4)


def test_a_kernel_of_another_process_gets_no_share_of_this_ones_verdict(tuned, trial):
    tuned(replacement(40_000), blocks=200_000)
    tuned(replacement(4_000), blocks=40_000, name="more")
    script = f"'{SAMPLER}' steps; '{SAMPLER}' slowly slowly; exit 0"
    done = trial("-c", script, options=["--from", "more"], program="sh").expect(1)
    assert ("try it alone" in done.stderr, done.trial["verdict"]) == (True, None)


def test_a_rare_stall_is_as_likely_on_each_side(tuned, trial):
    tuned(replacement(20_000))
    blocks = trial("stalls").expect(0).trial["blocks"]
    own, swapped = ([each["steps"] for each in blocks if each["side"] == side] for side in (0, 1))
    assert own == swapped
    assert len(set(own)) > 5


def test_a_check_leaves_nothing_in_memory_that_the_capture_did_not_write(tuned, trial):
    tuned(replacement(20_000), parameters=[POINTERS[0]] * 2, outputs=[OUTPUT | {"distance": 4}])
    assert trial("doubles", options=["--keep"]).stdout == "8\n"


def test_a_mismatch_stops_the_swap_in_every_process(tuned, trial):
    tuned(replacement(20_000, "_Z4errsPKfPf"))
    # The replacement is right on all of the second process's data.
    script = f"'{SAMPLER}' negative; '{SAMPLER}' steps"
    done = trial("-c", script, options=["--keep"], program="sh").expect(1)
    assert "at matching launch 1, element 0 of argument 2 is 0" in done.stderr
    assert done.trial["swapped"] == 0


def test_two_folders_for_one_launch_are_refused(tuned, trial):
    tuned(replacement(20_000))
    assert "same launch" in trial("count", options=["--from", "tuned"]).expect(2).stderr


def test_keep_swaps_every_launch_but_those_that_it_checks(tuned, trial):
    tuned(replacement(20_000))
    done = trial("steps", options=["--keep"]).expect(0)
    assert done.trial["swapped"] + done.trial["checked"] == 3000
    assert done.trial["gain"] is None
    assert "change the grid to 20000" in done.stderr


@pytest.mark.parametrize(
    ("deeds", "changes", "words"),
    [
        (["steps"], {"code_checksum": 1}, "have other code, as after a rebuild"),
        (["steps"], {"shape": shape(100_000) | {"cluster": [2, 1, 1]}}, "have another shape"),
        (["steps"], {"parameters": [TWO_SIZES, POINTERS[1]]}, "another value in argument 1"),
        (["count"], {}, "5 that have another shape"),
        (["in_place", "steps"], {}, "pass one buffer twice"),
        (["trusted"], {}, "first was never launched"),
        (["graph"], {"shape": shape(6)}, "cannot take turns"),
        (["count"], {"shape": shape(6)}, "ended too soon"),
    ],
)
def test_no_swap_is_never_reported_as_the_same(tuned, trial, deeds, changes, words):
    tuned(replacement(3), **changes)
    done = trial(*deeds).expect(1)
    assert words in done.stderr
    assert done.trial["verdict"] is None


def test_a_crash_passes_through_and_leaves_the_rounds_before_it(tuned, trial):
    tuned(replacement(20_000))
    done = trial("steps", "crash").expect(139)
    assert done.trial["verdict"] == "faster"
    assert ("ended with status 139" in done.stderr, "permanent" in done.stderr) == (True, False)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"replacements": [], "refusal": "a reason"}, "can be tried: a reason"),
        ({"format_version": 2}, "format version 2"),
        ({"outputs": []}, "is damaged"),
        ({"outputs": [OUTPUT | {"offset": 64}]}, "is damaged"),
        ({"outputs": [OUTPUT | {"distance": -2}]}, "is damaged"),
        ({"format_version": [[1]]}, "is damaged"),
        ({"shape": "wide"}, "is damaged"),
        ({"replacements": [replacement(1, "k") | {"code_checksum": 1}]}, "not the code"),
    ],
)
def test_a_folder_that_cannot_be_tried_is_refused_before_the_program_runs(
    tuned, trial, changes, words
):
    tuned(replacement(1), **changes)
    done = trial("count").expect(2)
    assert (words in done.stderr, done.stdout) == (True, "")


def test_the_files_of_format_1_still_open(trial, report, tmp_path):
    shutil.copytree(DATA / "trial1", tmp_path / "tuned")
    assert "scale was never launched" in trial("count").expect(1).stderr
    (tmp_path / "out/trial.json").write_bytes((DATA / "trial1/trial.json").read_bytes())
    report("plot", tmp_path / "out", "--out", tmp_path / "page")
    assert (tmp_path / "page/trial.png").stat().st_size > 0
