"""advise.html, for real runs on an H100."""

import html
import importlib.util
import json
import re
import shutil
import subprocess

import pytest
from programs import DATA, OF_0_2_0

HOSTILE = "</script><img src=x onerror=alert(1)>"

# Runs inside a frame of the wanted width, since Chromium's window has a minimum size.
PROBE = """<iframe src="advise.html" style="width: WIDTHpx; height: 800px; border: 0" onload="
  const page = this.contentDocument, Plotly = this.contentWindow.Plotly;
  const charts = [...page.querySelectorAll('.chart')], step = charts.at(-1);
  const trace = step.data[0], bar = trace.hovertext.findIndex((text) => text.includes('onerror'));
  Plotly.relayout(step, {'xaxis.range': [trace.base[bar], trace.base[bar] + trace.x[bar]]});
  Plotly.Fx.hover(step, [{curveNumber: 0, pointNumber: bar}]);
  document.body.textContent = JSON.stringify({
    overflows: page.documentElement.scrollWidth > WIDTH,
    drawn: charts.map((chart) => chart.querySelectorAll('.point').length > 0),
    images: page.images.length,
    pointedAt: step.querySelector('.hovertext').textContent,
  });"></iframe>"""


@pytest.fixture
def page_for(report, tmp_path):
    def write(*folders):
        report("plot", *folders, "--out", tmp_path / "page").expect(0)
        return (tmp_path / "page/advise.html").read_text(encoding="utf-8")

    return write


@pytest.fixture
def with_hostile_names(analyse, stored):
    path = stored("prefetch")
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    lines[0]["process"]["program"] = HOSTILE
    for operation in (each for line in lines for each in line.get("operations", [])):
        if "kernel" in operation:
            operation["kernel"] = "<img src=x onerror=alert`1`>"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return analyse().expect(0).folder


def test_the_decision_comes_first_and_names_stay_text(with_hostile_names, page_for):
    page = page_for(with_hostile_names)
    assert re.search(r"<h1>[^<]*: 1\.6\d× as fast</h1>", page)
    assert html.escape(HOSTILE) in page
    assert "<img src=x" not in page
    for part in ("The whole loop would be 1.6", "This is safe only if", "the loop: 600 steps"):
        assert part in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
@pytest.mark.skipif(not importlib.util.find_spec("plotly"), reason="needs plotly")
@pytest.mark.parametrize("width", [1280, 360])
def test_in_a_browser(with_hostile_names, page_for, tmp_path, width):
    page_for(with_hostile_names)
    probe = tmp_path / "page/probe.html"
    probe.write_text(PROBE.replace("WIDTH", str(width)))
    flags = ["--headless", "--no-sandbox", "--allow-file-access-from-files", "--dump-dom"]
    flags += ["--disable-background-networking", f"--user-data-dir={tmp_path / 'browser'}"]
    command = ["chromium", *flags, probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert (seen["overflows"], seen["drawn"], seen["images"]) == (False, [True, True], 0)
    assert seen["pointedAt"].startswith("<img src=x onerror")


def test_two_runs_are_compared_at_the_top(analyse, page_for, tmp_path):
    for name in ("side_by_side", "in_turn"):
        analyse(name).expect(0).folder.rename(tmp_path / name)
    page = page_for(tmp_path / "side_by_side", tmp_path / "in_turn")
    assert re.search(r"<h1>(.*?)</h1>", page)[1] == "From side_by_side to in_turn"


def test_damaged_advice_gets_one_line(report, tmp_path):
    (tmp_path / "advice.json").write_text('{"processes": [{"recording": "none"}]}')
    done = report("plot", tmp_path / "advice.json", "--out", tmp_path / "page")
    assert done.expect(2).stderr.count("\n") == 1


def test_the_advice_of_0_2_0_still_has_its_page(page_for):
    page = page_for(OF_0_2_0 / "resnet18")
    assert "443 µs a step, 3.78× as fast" in page
    assert "<h2>One step</h2>" in page


def test_sources_of_format_1_are_shown_and_later_ones_refused(page_for, report, tmp_path):
    folder = shutil.copytree(DATA / "sources1", tmp_path / "run")
    assert "gpu.launch(ns=900_000)" in page_for(folder)
    (folder / "sources.json").write_text('{"format_version": 2}')
    done = report("plot", folder, "--out", tmp_path / "page")
    assert "sources.json has format version 2" in done.expect(2).stderr
