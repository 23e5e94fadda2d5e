import json
import re

import pytest

pytestmark = pytest.mark.gpu


@pytest.mark.unsanitized("plants faults")
def test_each_device_fault_costs_one_row(faulty):
    rows = faulty.once("fault/gpu", "--timeout", 1).expect(1).by("how")
    for how, outcome, note in [
        ("before", "measured", ""),
        ("illegal", "crashed", "cudaErrorIllegalAddress"),
        ("misaligned", "crashed", "cudaErrorMisalignedAddress"),
        ("assert", "crashed", "cudaErrorAssert"),
        ("trap", "crashed", "cudaError"),
        ("memory", "skipped", "cudaErrorMemoryAllocation"),
        ("unwritten", "failed", "element 1 is -1"),
        ("nothing", "failed", "ran nothing"),
        ("hang", "timeout", "--timeout"),
        ("after", "measured", ""),
    ]:
        assert (rows[how]["outcome"], bool(rows[how]["median_ns"])) == (outcome, not note), how
        assert note in rows[how]["note"]
    assert re.search(r"from cuda\w+\(.*\) at \S+\.[ch]pp:\d+", rows["illegal"]["note"])


@pytest.mark.unsanitized("plants an API error")
def test_a_broken_capture_reports_its_first_error(faulty):
    rows = faulty.once("fault/capture").expect(1).by("timer")
    assert "cudaErrorStreamCaptureUnsupported" in rows["graph"]["note"]
    assert rows["event"]["outcome"] == "measured"


def test_a_bad_device_lists_the_valid_ones(launchbench):
    assert "valid ones are: 0 (" in launchbench("--device", 99).expect(2).stderr


@pytest.mark.unsanitized("plants an API error")
def test_a_binary_without_usable_code_names_the_remedy(launchbench):
    env = {"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_PTX_JIT": "1"}
    message = launchbench.once("kernel/spin", env=env).expect(3).stderr
    assert "-DCMAKE_CUDA_ARCHITECTURES=" in message


def test_device_all_gives_each_gpu_a_folder_and_resume_checks_the_gpu(launchbench):
    folder = launchbench.once("kernel/spin/us:0", "--device", "all").expect(0).folder / "gpu0"
    gpu = json.loads((folder / "results.json").read_text())["context"]["gpu"]
    journal = folder / "journal.jsonl"
    journal.write_text(journal.read_text().replace(gpu["uuid"], "GPU-other"))
    assert "another GPU" in launchbench("--resume", out=folder).expect(2).stderr
