"""`capture` in real processes on the stand-in driver, and what `tune` makes of its folder."""

import json
import shutil
import struct
import subprocess

import pytest
from programs import BUILD, DATA, NO_GPU, NVCC, ROOT

pytestmark = pytest.mark.clocked
SAMPLER = BUILD / "tests/pretend/launchbench_pretend_sampler"
SOURCE = ROOT / "tests/fixtures/sample_kernels.cu"
DRY = ["--dry-run", "--arch", "sm_90"]


def plan_of(result):
    """Each row of the plan, by the names of its columns."""
    head, *rows = [line.split() for line in result.stdout.splitlines() if line.startswith("  ")]
    return [dict(zip(head, row, strict=False)) for row in rows]


@pytest.fixture
def capture(launchbench):
    launch = ["--kernel", "first", "--args", "in[1], out[1]", "--block", 1, "--grid", 1]
    (row,) = plan_of(launchbench("tune", BUILD / "tests/sample_kernels.cubin", *launch, *DRY))
    env = {**NO_GPU, "PRETEND_REGISTERS": row["registers"]}

    def run(*deeds, kernel="first", options=(), program=SAMPLER, under=()):
        command = ["--kernel", kernel, "--out", "cap", *options, "--", program, *deeds]
        done = launchbench("capture", *command, env=env, under=under)
        done.stderr = " ".join(done.stderr.split())
        return done

    return run


@pytest.fixture
def tune(launchbench, tmp_path):
    """On the capture of format version 1, which a test may damage first."""
    shutil.copytree(DATA / "capture1", tmp_path / "cap")

    def dry_run(*options, source=None):
        if source is not None:
            (tmp_path / "k.cu").write_text(source)
        return launchbench(
            "tune", *(["k.cu"] if source else []), "--capture", "cap", *DRY, *options
        )

    return dry_run


def memory_in(folder):
    """The launch, and the first float that each parameter points to before it."""
    launch = json.loads((folder / "capture.json").read_text())["launch"]
    before = (folder / "before.bin").read_bytes()
    starts, offset = {}, 0
    for allocation in launch["allocations"]:
        starts[allocation["address"]] = struct.unpack_from("f", before, offset)[0]
        offset += allocation["bytes"]
    return launch, [starts.get(int.from_bytes(each, "little")) for each in launch["parameters"]]


@pytest.mark.parametrize("deeds", [["count"], ["threads"], ["fork", "count"], ["graph", "count"]])
def test_the_chosen_launch_is_taken_with_its_memory(capture, launchbench, tmp_path, deeds):
    done = capture(*deeds, options=["--skip", 2]).expect(0)
    assert done.stdout == "10\n"
    assert "launchbench tune --capture cap" in done.stderr
    launch, values = memory_in(tmp_path / "cap")
    assert (launch["symbol"], launch["grid"], values) == ("_Z5firstPKfPf", [6, 1, 1], [3, 4])
    assert [each["symbol"] for each in launch["variables"]] == ["factor"]
    assert (tmp_path / "cap/after.bin").read_bytes() == struct.pack("f28x", 6)
    assert [path.name for path in tmp_path.iterdir()] == ["cap"]
    assert len(plan_of(launchbench("tune", "--capture", "cap", *DRY).expect(0))) == 1


@pytest.mark.parametrize(("deed", "sizes"), [("chain", [32, 48, 64]), ("share", [64])])
def test_only_what_can_be_reached_is_taken_and_once(capture, tmp_path, deed, sizes):
    capture(deed, "count").expect(0)
    launch, _ = memory_in(tmp_path / "cap")
    assert sorted(each["bytes"] for each in launch["allocations"]) == sizes


@pytest.fixture(scope="module")
def namesakes(tmp_path_factory):
    """Two cubins with different code for `first`, and one more with the first's code."""
    folder = tmp_path_factory.mktemp("namesakes")
    kernel = "__global__ void first(const float* x, float* y) {{ *y = {} * *x; }}"
    sources = {
        "own": kernel.format(3),
        "other": kernel.format(5),
        "twin": kernel.format(3) + "__global__ void more() {}",
    }
    for name, source in sources.items():
        (folder / f"{name}.cu").write_text(source)
        subprocess.run([NVCC, "-cubin", "-arch=sm_90", f"{name}.cu"], cwd=folder, check=True)
    return {name: (folder / f"{name}.cubin").read_bytes() for name in sources}


@pytest.mark.parametrize("deed", ["lazy_namesakes", "early_namesakes"])
@pytest.mark.parametrize(("skip", "taken"), [(1, "other"), (2, "own")])
def test_of_two_kernels_with_one_name_the_launched_one_is_taken(
    capture, tmp_path, namesakes, deed, skip, taken
):
    for name in ("own", "other"):
        (tmp_path / f"{name}.cubin").write_bytes(namesakes[name])
    capture(deed, "count", options=["--skip", skip]).expect(0)
    assert (tmp_path / "cap/code.cubin").read_bytes() == namesakes[taken]


@pytest.mark.parametrize(("second", "code"), [("other", 1), ("twin", 0)])
def test_namesakes_that_were_loaded_together_serve_only_if_their_code_is_equal(
    capture, tmp_path, namesakes, second, code
):
    (tmp_path / "own.cubin").write_bytes(namesakes["own"])
    (tmp_path / "other.cubin").write_bytes(namesakes[second])
    done = capture("eager_namesakes", "count", options=["--skip", 1]).expect(code)
    assert ("different kernels of that name" in done.stderr) == bool(code)


@pytest.mark.parametrize(("skip", "ns"), [(0, 40_000), (1, 900_000), (14, 40_000)])
def test_the_time_in_the_program_is_that_of_launches_like_it(capture, tmp_path, skip, ns):
    capture("slowly", options=["--skip", skip]).expect(0)
    launch, _ = memory_in(tmp_path / "cap")
    # The stand-in's events add what real ones do.
    assert launch["usual_ns"] == pytest.approx(ns + 2300, abs=10)
    assert launch["own_ns"] == pytest.approx(ns + 2300 if skip else 0, abs=10)
    assert names_in(tmp_path / "cap") == CAPTURE_FILES


def test_a_launch_that_is_made_once_has_no_usual_time(capture, tmp_path):
    capture("trusted", kernel="trusted").expect(0)
    assert memory_in(tmp_path / "cap")[0]["usual_ns"] == 0


@pytest.mark.parametrize(
    ("options", "mebibytes", "is_a_part"),
    [([], [12], False), (["--max-bytes", "16Mi"], [3, 3], True)],
)
def test_memory_that_is_mapped_in_pieces_is_followed(
    capture, tmp_path, options, mebibytes, is_a_part
):
    capture("pieces", "count", options=options).expect(0)
    launch, _ = memory_in(tmp_path / "cap")
    assert [each["bytes"] >> 20 for each in launch["allocations"]] == mebibytes
    assert launch["has_part_of_a_pool"] == is_a_part


def test_each_attribute_is_kept_or_named(capture, tmp_path):
    done = capture("attributes").expect(0)
    assert "goes without an L2 access policy, programmatic dependent launch." in done.stderr
    priority = 8
    assert [each[0] for each in memory_in(tmp_path / "cap")[0]["attributes"]] == [priority]


def test_cupti_is_given_back_after_the_capture(capture):
    assert capture("cupti", "count", "cupti").expect(0).stdout.split() == ["taken", "free", "10"]


def test_jax_is_told_not_to_take_the_whole_gpu_unless_the_user_has_chosen(capture):
    show = ["-c", "echo $XLA_PYTHON_CLIENT_PREALLOCATE"]
    assert capture(*show, program="/bin/sh").stdout == "false\n"
    chosen = ["env", "XLA_PYTHON_CLIENT_PREALLOCATE=true"]
    assert capture(*show, program="/bin/sh", under=chosen).stdout == "true\n"


def test_a_hard_expression_does_not_hold_the_program_up(capture, tmp_path):
    capture("count", kernel="(^|$)*" * 40 + r"\bfir(s+)+t").expect(0)
    assert memory_in(tmp_path / "cap")[1] == [1, 0]


def test_a_later_crash_keeps_the_capture(capture, tmp_path):
    capture("count", "crash").expect(139)
    assert memory_in(tmp_path / "cap")[1] == [1, 0]


def test_one_of_several_processes_is_captured(capture, tmp_path):
    done = capture("-c", '"$0" count & "$0" count; wait', SAMPLER, program="/bin/sh")
    assert (done.expect(0).stdout, memory_in(tmp_path / "cap")[1]) == ("10\n10\n", [1, 0])


@pytest.mark.parametrize(
    ("deeds", "kernel", "options", "cause"),
    [
        (["count", "trusted"], "float", [], "launched: first(float const*, float*) trusted("),
        (["count"], "first", ["--skip", 5], "was seen 5 times, so give a --skip below that"),
        (["graph", "trusted"], "first", [], "only inside a graph; run one step without it"),
        (["texture", "count"], "first", [], "argument 1 holds the handle of a texture"),
        (["host", "count"], "first", [], "argument 2 points to the host's memory"),
        (["large", "count"], "first", ["--max-bytes", "1Mi"], "give --max-bytes 257Mi"),
        (["large", "small_files", "count"], "first", [], "cannot write before.bin: File too large"),
        (["waiting"], "first", ["--max-wait", 0.2], "a kernel on another stream did not end"),
        (["unloaded", "count"], "absent", [], "its code was not seen"),
    ],
)
def test_a_refusal_names_its_cause_and_the_program_runs_on(
    capture, tmp_path, deeds, kernel, options, cause
):
    done = capture(*deeds, kernel=kernel, options=options).expect(1)
    assert cause in done.stderr
    assert done.stdout == "10\n"
    assert not list(tmp_path.iterdir())


def test_memory_does_not_grow_with_the_capture(capture, tmp_path):
    kibibytes = int(capture("large", "count", "memory").expect(0).stdout.split()[0])
    assert (tmp_path / "cap/before.bin").stat().st_size > 256 << 20
    assert kibibytes < 64 << 10
    shutil.rmtree(tmp_path / "cap")


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ({"kernel": "("}, 2, "is not a valid regular expression"),
        ({"kernel": r"(.*)(.*)\1\2x"}, 2, "back-references are not supported"),
        ({"options": ["--max-bytes", "much"]}, 2, "takes a size such as 8Gi"),
        ({"program": "absent"}, 127, "absent"),
        ({"program": "true"}, 1, "the program did not start CUDA"),
    ],
)
def test_a_command_that_cannot_work_leaves_nothing(capture, tmp_path, options, code, cause):
    assert cause in capture(**options).expect(code).stderr
    assert not list(tmp_path.iterdir())


def test_an_earlier_capture_is_never_replaced(capture, tmp_path):
    capture("count").expect(0)
    assert "not an empty folder" in capture("count", options=["--skip", 1]).expect(2).stderr
    assert memory_in(tmp_path / "cap")[1] == [1, 0]


CAPTURE_FILES = ["after.bin", "before.bin", "capture.json", "code.cubin"]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(("kernel", "files"), [("first", CAPTURE_FILES), ("absent", [])])
@pytest.mark.parametrize("out", [".", "cap"])
def test_a_folder_that_exists_stays_itself_and_private(capture, tmp_path, out, kernel, files):
    folder = tmp_path / out
    folder.mkdir(exist_ok=True)
    folder.chmod(0o700)
    before = folder.stat()
    capture("count", kernel=kernel, options=["--out", out]).expect(0 if files else 1)
    assert (folder.stat().st_ino, folder.stat().st_mode) == (before.st_ino, before.st_mode)
    assert names_in(folder) == files


def test_the_programs_own_files_in_the_folder_are_kept(capture, tmp_path):
    script = 'echo mine > "$1"; "$0" count'
    capture("-c", script, SAMPLER, "cap/log", program="/bin/sh").expect(0)
    assert names_in(tmp_path / "cap") == [*CAPTURE_FILES, "log"]
    shutil.rmtree(tmp_path / "cap")
    clash = capture("-c", script, SAMPLER, "cap/after.bin", program="/bin/sh").expect(1)
    assert "has put its own after.bin" in clash.stderr
    assert [path.read_text() for path in (tmp_path / "cap").iterdir()] == ["mine\n"]


def test_a_mount_point_takes_a_capture(capture, tmp_path):
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    (tmp_path / "cap").mkdir()
    (tmp_path / "disk/lost+found").mkdir(parents=True)
    mounted = [*own_mounts, "sh", "-c", 'mount --bind disk cap && exec "$@"', "sh"]
    if subprocess.run([*mounted, "true"], cwd=tmp_path, check=False).returncode:
        pytest.skip("needs to mount a folder")
    capture("count", under=mounted).expect(0)
    assert names_in(tmp_path / "disk") == [*CAPTURE_FILES, "lost+found"]


def test_a_source_file_needs_no_arguments_and_meets_the_programs_launch(tune):
    rows = plan_of(
        tune(SOURCE, "--block", "2,4", "--grid", "ceil(captured.threads/block.x)").expect(0)
    )
    assert [(row["variant"], row["block"], row["grid"]) for row in rows] == [
        ("captured", "1", "6"),
        ("sample_kernels", "2", "3"),
        ("sample_kernels", "4", "2"),
    ]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("__global__ void k(const float*) {}", "it takes 1 parameter, not 2"),
        ("__global__ void k(const float*, int) {}", "parameter 2 has 4 bytes, not 8"),
        ("__global__ void k(const float*, long) {}", "parameter 2 must be a pointer"),
        ("__global__ void k(const double*, float*) {}", "parameter 1 must point to float"),
        (
            "__constant__ float factor[2]; __global__ void k(float*, float* y) { *y = *factor; }",
            "the variable factor has 8 bytes, and the captured one 4",
        ),
    ],
)
def test_code_that_does_not_fit_is_refused(tune, source, cause):
    assert cause in tune(source=source).expect(2).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--args", "in[1], out[1]"], "leave out --args"),
        (["--block", "2,4"], "--block needs --grid"),
        (["--kernel", "first"], "need a file"),
        (["--capture", "."], "is no capture"),
    ],
)
def test_options_that_contradict_a_capture_are_refused(tune, options, cause):
    assert cause in tune(*options).expect(2).stderr


def test_another_architecture_is_refused(launchbench):
    done = launchbench("tune", "--capture", DATA / "capture1", "--dry-run", "--arch", "sm_80")
    assert "the capture is from sm_90 (a stand-in), and this is sm_80" in done.expect(2).stderr


def test_shared_bytes_of_zero_count_as_given(tune):
    assert [row["shared"] for row in plan_of(tune("--shared", 0).expect(0))] == ["0", "0"]


@pytest.mark.parametrize("name", ["capture.json", "code.cubin", "before.bin", "after.bin"])
@pytest.mark.parametrize("damage", ["halved", "emptied", "flipped", "removed"])
def test_a_damaged_file_gets_one_line_that_names_it(tune, tmp_path, name, damage):
    path = tmp_path / "cap" / name
    whole = path.read_bytes()
    half = len(whole) // 2
    flipped = whole[:half] + bytes([whole[half] ^ 1]) + whole[half + 1 :]
    path.write_bytes({"halved": whole[:half], "flipped": flipped}.get(damage, b""))
    if damage == "removed":
        path.unlink()
    (line,) = tune().expect(2).stderr.splitlines()
    assert name in line


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"benchmarks": []}', "was not written by launchbench capture"),
        ('{"capture_version": 2}', "has format version 2, and this program reads 1"),
        ("[" * 1_000_000, "damaged"),
    ],
    ids=["foreign", "newer", "deep"],
)
def test_a_foreign_manifest_is_refused(tune, tmp_path, text, cause):
    (tmp_path / "cap/capture.json").write_text(text)
    assert cause in tune().expect(2).stderr
