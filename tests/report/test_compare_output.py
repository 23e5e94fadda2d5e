"""What `compare` lists, and what it only counts."""

import json
import re

import numpy as np
import pytest
from generated import case, noisy, write
from programs import ROOT

from launchbench_report.compare_output import MOST_NAMES, MOST_ROWS_OF_A_VERDICT


def at(name, level, spread=0.001, **fields):
    return case(f"a/b/{name}", [level * (1 - spread), level, level * (1 + spread)]) | fields


@pytest.fixture
def compared(report, tmp_path):
    def run(old, new, *options):
        for side, cases in (("old", old), ("new", new)):
            if not (tmp_path / side).exists():
                write(tmp_path / side, cases)
        return report("compare", tmp_path / "old", tmp_path / "new", *options).stdout

    return run


def names_in_tables(text):
    return re.findall(r"^(?:\| )?(?:\w+ failing|slower|faster|same) .*a/b/(\w+)", text, re.M)


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_changes_are_listed_worst_first_and_the_rest_only_with_all(compared, form):
    levels = {"level": 100, "quicker": 50, "worse": 150, "worst": 300}
    old = [at(name, 100) for name in [*levels, "broken"]]
    new = [at(name, level) for name, level in levels.items()]
    new.append(case("a/b/broken", [], outcome="crashed"))
    brief = compared(old, new, "--format", form)
    assert names_in_tables(brief) == ["broken", "worst", "worse", "quicker"]
    verdict = brief.splitlines()[0 if form == "markdown" else -1]
    assert verdict.endswith("3%: 1 newly failing, 2 slower, 1 faster, 1 same.")
    assert "level" in names_in_tables(compared(old, new, "--format", form, "--all"))


def test_long_lists_are_cut_and_counted(compared):
    old = [at(f"n{i}", 100) for i in range(30)] + [at(f"gone{i}", 100) for i in range(15)]
    new = [at(f"n{i}", 200 + i) for i in range(30)]
    brief = compared(old, new)
    assert len(names_in_tables(brief)) == MOST_ROWS_OF_A_VERDICT
    assert f"Not listed: {30 - MOST_ROWS_OF_A_VERDICT} more slower." in brief
    assert f"- and {15 - MOST_NAMES} more" in brief
    full = compared(old, new, "--all")
    assert len(names_in_tables(full)) == 30
    assert full.count("- a/b/gone") == 15


def test_undecided_cases_say_what_they_could_hide(compared):
    cases = [at("calm", 100, 0.02), at("fair", 100, 0.05), at("wild", 100, 0.1)]
    listed = json.loads(compared(cases, cases, "--format", "json"))["cases"]
    _, fair, wild = (entry["detectable_percent"] for entry in listed)
    assert fair < wild
    assert (
        f"3 undecided cases may have changed. A slowdown of up to about +{fair:.0f}% could have "
        f"been missed in the median one, and of up to about +{wild:.0f}% in the worst, a/b/wild."
    ) in compared(cases, cases)


def test_a_slowdown_put_down_to_the_host_counts_as_missed(compared):
    old, new = (
        [case("a/b", noisy(np.random.default_rng(1), level, 0.08, 30)) | {"min_ns": fastest}]
        for level, fastest in ((3600, 2600), (4320, 2650))
    )
    assert "up to about +20% could have been missed in a/b" in compared(old, new)


def test_a_case_that_was_never_tested_could_hide_anything(compared):
    old, new = [case("a/b", [0] * 3)], [case("a/b", [9] * 3)]
    assert "A slowdown of any size could have been missed" in compared(old, new)


def test_a_changed_output_is_listed_even_at_the_same_speed(compared):
    old, new = ([at("k", 100, output_fingerprint=sums)] for sums in ("5~0.1", "6~0.1"))
    assert names_in_tables(compared(old, new)) == ["k"]


def test_two_full_runs_fit_a_screen_and_json_has_every_case(report):
    runs = [ROOT / "reports/h100", ROOT / "reports/h200"]
    assert len(report("compare", *runs).stdout.splitlines()) < 70
    as_json = report("compare", *runs, "--format", "json").stdout
    assert as_json == report("compare", *runs, "--format", "json", "--all").stdout
    assert len(json.loads(as_json)["cases"]) > 700
