"""Traces that PyTorch 2.11 and Nsight Systems 2025.3 wrote on an H200."""

import gzip
import json

import pytest
from programs import DATA, ROOT

BEFORE, AFTER = (ROOT / f"examples/traces/{name}.json.gz" for name in ("before", "after"))
# Of `loops pageable` in examples/advise, without the tables that describe the machine.
EXPORT = DATA / "nsight/pageable.sqlite.gz"


def test_a_pytorch_trace_has_the_figures_of_its_events(advise_on):
    events = json.loads(gzip.decompress(BEFORE.read_bytes()))["traceEvents"]
    work = [each for each in events if each.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")]
    process = advise_on(BEFORE).expect(0).process
    assert (process["run"]["steps"], process["run"]["gpu_ops"]) == (20, len(work))
    busy_ns = 1000 * sum(each["dur"] for each in work)
    assert process["run"]["gpu_busy_ns"] == pytest.approx(busy_ns, rel=1e-3)
    assert (process["step"]["bound"], process["advice"][0]["kind"]) == ("launch-bound", "graph")
    assert process["lines"][0]["function"] == "forward"


def test_an_export_has_the_figures_of_its_tables(advise_on):
    process = advise_on(EXPORT).expect(0).process
    # By SQL: 342 kernels, 342 copies and a memset, in one stream.
    assert process["run"]["gpu_ops"] == 685
    assert process["run"]["gpu_busy_ns"] == 3_760_386 + 461_968_473 + 4_928
    assert [each["kind"] for each in process["advice"]] == ["pageable"]


def test_the_waits_that_a_logger_added_are_found(advise_on, report):
    folders = [advise_on(each).expect(0).folder for each in (BEFORE, AFTER)]
    done = report("compare", *folders, "--fail-on-new-stalls").expect(1)
    assert "6 more of cudaStreamSynchronize at log_norms (record.py:20)" in done.words
