"""`launchbench.tune`, as far as it goes with no GPU."""

import json
import shutil

import numpy as np
import pytest
from programs import ROOT

from launchbench import NoGpuError, Tuning, tune
from launchbench._tune_words import DataFiles

SAXPY = ROOT / "examples/tune/saxpy.cu"
PLAN = {"dry_run": True, "arch": "sm_90"}
TILED = """
extern "C" __global__ void copy(float* out, const float* in, int n) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
  for (int i = first; i < first + ITEMS && i < n; ++i) out[i] = in[i];
}
"""
X = np.ones(1024, "float32")


def test_arrays_and_lists_become_the_jobs_options():
    args = [np.int32(1024), np.float32(2), X, ("inout", X)]
    plan = tune(SAXPY, args=args, block=[128, 256], grid="1024/block.x", expect=[3 * X], **PLAN)
    assert "2 configurations" in plan.text
    assert [line.split()[:2] for line in plan.text.splitlines() if line.endswith("run")] == [
        ["128", "8"],
        ["256", "4"],
    ]


def test_code_is_compiled_for_each_value_of_a_macro():
    sweep = {"macros": {"ITEMS": range(1, 4)}, "where": ["ITEMS != 2"], "block": (32, 2)}
    plan = tune(code=TILED, args=[("out", X), X, 1024], grid=("1024/32", 1), **sweep, **PLAN)
    assert "2 configurations, 2 binaries" in plan.text
    assert "32x2" in plan.text


def test_a_temporary_folder_may_have_any_name(tmp_path, monkeypatch):
    odd = tmp_path / "a, b {n} 100%"
    odd.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(odd))
    plan = tune(SAXPY, args=[1024, 2.0, X, ("inout", X)], block=256, grid=4, expect=[X], **PLAN)
    assert "1 configuration" in plan.text


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"blocks": 32}, ValueError, "--blocks"),
        ({"args": "1024, 2.0"}, ValueError, "the function takes 4"),
        ({"args": [1024, 2.0, [1.0], X]}, TypeError, r"args\[2\]"),
        ({"args": [1024, 2.0, X, ("result", X)]}, TypeError, "The roles are"),
        ({"shared": [0, 1024]}, TypeError, "takes one value"),
        ({"expect": X}, TypeError, "takes a list"),
        ({"code": TILED}, ValueError, "either a file or code"),
        ({"axes": {"T": [1]}, "macros": {"T": [2]}}, ValueError, "both"),
    ],
)
def test_a_bad_job_raises_with_its_cause(options, error, words):
    job = {"args": "1024, 2.0, in[1024], inout[1024]", "block": 256, "grid": 4} | PLAN
    with pytest.raises(error, match=words):
        tune(SAXPY, **job | options)


def test_a_mapping_gives_each_name_its_value():
    code = TILED + "static_assert(ITEMS == 4);"
    plan = tune(code=code, args="out[4], in[4], 4", define={"ITEMS": 4}, block=1, grid=1, **PLAN)
    assert plan.text.rstrip().endswith("run")


def test_an_earlier_jobs_results_are_never_returned(tmp_path):
    shutil.copytree(ROOT / "reports/h200/tune", tmp_path / "out")
    with pytest.raises(RuntimeError):
        tune(SAXPY, out=tmp_path / "out", help=True)


def test_no_gpu_is_its_own_error(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(NoGpuError):
        tune(SAXPY, args="1024, 2.0, in[1024], inout[1024]", block=256, grid=4)


def test_a_tensor_is_stored_by_its_rows(tmp_path):
    torch = pytest.importorskip("torch")
    tensor = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3).t()
    stored = np.load(DataFiles(tmp_path).path_of(tensor))
    assert (stored.ravel("K").view("uint16").astype("uint32") << 16).view("float32").tolist() == [
        *(0, 3, 1, 4, 2, 5)
    ]


def test_a_configuration_that_failed_is_not_ranked(tmp_path):
    results = json.loads((ROOT / "reports/h200/tune/results.json").read_text())
    failed = results["summaries"].pop() | {"outcome": "failed"}
    (tmp_path / "results.json").write_text(json.dumps(results | {"unmeasured": [failed]}))
    result = Tuning.read(tmp_path, "")
    assert failed["name"] not in [row["name"] for row in result.ranking]
    assert (len(result.ranking), len(result.unmeasured)) == (len(results["summaries"]), 1)


def test_the_ranking_and_the_winner_are_those_of_the_files():
    result = Tuning.read(ROOT / "reports/h200/tune", "<b>")
    assert result.best["variant"] == result.ranking[0]["axes"]["variant"] == "cublas"
    assert result.ranking[0]["median_ns"] < result.ranking[1]["median_ns"]
    assert "#define LAUNCHBENCH_BEST" in result.header
    assert result._repr_html_() == "<pre>&lt;b&gt;</pre>"
