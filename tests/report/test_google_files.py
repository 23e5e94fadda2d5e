"""The JSON of other Google Benchmark programs, old and new."""

import json

import pytest

from launchbench_report.load import load
from launchbench_report.model import InputError


@pytest.fixture
def google(tmp_path):
    def write(entries, **context):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        path.write_text(json.dumps({"context": context, "benchmarks": entries}))
        return path

    return write


def timed(name, *times, **fields):
    return [{"name": name, "real_time": time, **fields} for time in times]


def test_counters_are_medians_as_the_time_is(google):
    entries = [{"name": "a", "real_time": time, "rate": 600 / time} for time in (60, 2, 3)]
    (row,) = load(google(entries)).rows
    assert (row.median, row.metrics["rate"]) == (3, 200)


def test_old_aggregates_are_no_cases_but_a_benchmark_may_be_called_mean(google):
    entries = timed("a/8", 9, 10, 11) + timed("row", 1) + timed("row_mean", 2)
    for base in ("a/8", "only"):
        entries += timed(f"{base}_mean", 10) + timed(f"{base}_stddev", 1)
    entries += [{"name": "a_BigO", "cpu_coefficient": 1}, {"name": "a_RMS", "rms": 0.1}]
    medians = {row.name: row.median for row in load(google(entries)).rows}
    assert medians == {"a/8": 10, "row": 1, "row_mean": 2, "only": 10}


@pytest.mark.parametrize(
    "entries",
    [
        timed("a", 1, family_index=0) + timed("a", 2, family_index=1),
        timed("a", 1, per_family_instance_index=0) + timed("a", 2, per_family_instance_index=1),
        timed("a", 1, 2, repetition_index=0),
        timed("a", 1, 2, run_type="aggregate", aggregate_name="median"),
    ],
)
def test_two_benchmarks_of_one_name_are_refused(google, entries):
    with pytest.raises(InputError, match="two benchmarks in it are called a"):
        load(google(entries))


def test_another_machine_and_another_way_of_timing_threads_are_named(google, report):
    def run(time, host, cores, version):
        entries = timed("a/threads:4", time, time + 1, time - 1, threads=4)
        facts = {"host_name": host, "num_cpus": cores, "mhz_per_cpu": 500 * cores}
        return google(entries, library_version=version, **facts)

    result = report("compare", run(250, "p", 8, "v1.8.5"), run(1000, "q", 4, "v1.9.1")).expect(2)
    for fact in ("Host", "Cores", "CPU MHz", "Library"):
        assert f"{fact} differs" in result.stdout
    assert "divided_by_threads" in result.stderr
