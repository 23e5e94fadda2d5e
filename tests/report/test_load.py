import contextlib
import csv
import io
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from programs import DATA, ROOT

from launchbench_report.load import load
from launchbench_report.model import InputError

SAMPLE = DATA / "format1"
PUBLISHED = ROOT / "reports/h100"


def figures(run):
    return {
        row.name: (
            row.family,
            row.timer,
            row.outcome,
            row.note,
            row.metrics,
            repr([row.median, row.low, row.high, row.p99]),
        )
        for row in run.rows
    }


def rewritten(change=lambda table: table, delimiter=",", numbers=lambda cell: cell):
    with (PUBLISHED / "results.csv").open(newline="", encoding="utf-8") as file:
        table = list(csv.reader(file))
    is_number = lambda cell: cell.replace(".", "").lstrip("-").isdigit()  # noqa: E731
    table = [[numbers(cell) if is_number(cell) else cell for cell in row] for row in table]
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(change(table))
    return out.getvalue()


def test_format_version_1_opens_whole():
    run = load(SAMPLE / "results.json")
    rows = {row.name: row for row in run.rows}
    assert rows["probe/logged/i:2/ms:0/timer:host"].repetitions == [2000] * 3
    assert rows["probe/logged/i:2/ms:0/timer:host"].axes == {"i": 2, "ms": 0}
    assert rows["fault/host/how:wrong/timer:host"].failed
    assert set(rows) == {row.name for row in load(SAMPLE / "results.csv").rows}


def test_json_and_csv_agree():
    assert figures(load(PUBLISHED / "results.json")) == figures(load(PUBLISHED / "results.csv"))


@pytest.mark.parametrize(
    ("options", "encoding"),
    [
        ({}, "utf-8-sig"),
        ({"delimiter": "\t"}, "utf-16"),
        ({"delimiter": ";", "numbers": lambda cell: cell.replace(".", ",")}, "cp1252"),
        ({"numbers": lambda cell: f"{float(cell):,}" if float(cell) > 999 else cell}, "utf-8"),
        ({"change": lambda table: [row[::-1] for row in table]}, "utf-8"),
        ({"change": lambda table: [[cell.upper() for cell in table[0]], *table[1:]]}, "utf-8"),
        ({"change": lambda table: [["My run"], [], table[0], [""] * 9, *table[1:], []]}, "utf-8"),
    ],
)
def test_a_spreadsheets_csv_gives_the_same(tmp_path, options, encoding):
    (tmp_path / "saved.csv").write_bytes(rewritten(**options).encode(encoding))
    assert figures(load(tmp_path / "saved.csv")) == figures(load(PUBLISHED / "results.csv"))


def test_google_benchmarks_json(tmp_path):
    def entry(name, time, unit="ns", **more):
        return {"name": name, "run_name": name, "real_time": time, "time_unit": unit, **more}

    def aggregate(name, kind, time):
        return entry(name, time, run_type="aggregate", aggregate_name=kind, repetitions=9)

    entries = [
        *(entry("a/8", time, "us", rate=math.nan) for time in (1, 2, 9)),
        aggregate("a/8", "mean", 4),
        entry("b", 3, "ms"),
        entry("c", 0, error_occurred=True, error_message="boom"),
        entry("d", math.nan),
        *(aggregate("e", kind, time) for kind, time in (("mean", 6), ("median", 5), ("stddev", 1))),
        {"name": "f_BigO", "run_name": "f", "run_type": "aggregate", "aggregate_name": "BigO"},
    ]
    (tmp_path / "g.json").write_text(json.dumps({"benchmarks": entries}))
    rows = load(tmp_path / "g.json").rows
    assert {row.name: row.median for row in rows if row.measured} == {"a/8": 2000, "b": 3e6, "e": 5}
    assert [row.name for row in rows if row.failed] == ["c", "d"]
    assert rows[-1].low < 5 < rows[-1].high


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "empty"),
        (b"PK\3\4\0\0", "not text"),
        (b"a,b\n1,2\n", "neither JSON nor"),
        (b'{"other": 1}', "no 'benchmarks'"),
        (b'{"benchmarks": [7]}', "wrong kind"),
        (b'{"benchmarks": []}', "0 cases"),
        (b"[" * 100_000, "nested"),
        (b'{"context": {"format_version": 2}, "benchmarks": []}', "format version 2"),
        ((SAMPLE / "results.json").read_bytes()[:900], "cut short"),
        ((SAMPLE / "results.csv").read_bytes()[:-30], "cut short"),
        (b"name;median_ns\na;1.234\n", "decimals or thousands"),
        (b"name;median_ns\na;1,5\nb;2.5\n", "decimal comma"),
        (b"name;median_ns;cpu_percent\na;864;99,857\n", "decimals or thousands"),
        (b"name,median_ns,cpu_percent\na,864,high\n", "cpu_percent is 'high'"),
        (b"name,median_ns\na,fast\n", "line 2"),
        (b"name,median_ns\na,1\na,2\n", "appears 2 times"),
        (b"name,median_ns\na,-1\n", "no valid time"),
        (b'{"benchmarks": [{"name": "a", "states": []}]}', "NVBench's JSON"),
        (b'2025\nname,iterations,real_time,cpu_time\n"a",1,2,3\n', "Google Benchmark's CSV"),
    ],
    ids=range(19),
)
def test_a_bad_file_gets_one_line(report, tmp_path, contents, cause):
    (tmp_path / "bad").write_bytes(contents)
    message = report("plot", tmp_path / "bad", "--out", tmp_path / "out").expect(2).stderr
    assert cause in message
    assert message.count("\n") == 1


@pytest.mark.parametrize("name", ["results.json", "results.csv"])
@given(st.integers(0, 10**6), st.integers(0, 40), st.text("{}[]\",:;\n0-e.x'", max_size=4))
def test_damage_is_read_or_refused_but_never_a_traceback(tmp_path_factory, name, at, cut, text):
    original = (SAMPLE / name).read_text()
    at %= len(original)
    path = tmp_path_factory.getbasetemp() / name
    path.write_text(original[:at] + text + original[at + cut :])
    with contextlib.suppress(InputError):
        assert all(row.median >= 0 for row in load(path).rows if row.measured)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["€", "é", "5 µs – Größe", "coding: latin-1 é"])
def test_a_short_file_keeps_its_letters(tmp_path, encoding, name):
    (tmp_path / "a.csv").write_bytes(f"name,median_ns\n{name},1\n".encode(encoding))
    assert load(tmp_path / "a.csv").rows[0].name == name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"machine_info": {}, "benchmarks": [{"stats": {}}]}', "pytest-benchmark's JSON"),
        ('{"traceEvents": []}', "give it to launchbench advise --from"),
        ('{"format_version": 2, "processes": []}', "it has format version 2"),
    ],
)
def test_a_file_of_another_kind_is_named(report, tmp_path, text, message):
    (path := tmp_path / "a.json").write_text(text)
    assert message in report("compare", path, path).expect(2).stderr


def test_the_report_has_the_programs_version(report, launchbench, capsys):
    with pytest.raises(SystemExit):
        report("--version")
    assert capsys.readouterr().out.split()[1] in launchbench("--version").stdout.split()
