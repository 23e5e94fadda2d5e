"""Arranges findings and charts under the user's questions."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from launchbench_report.charts import Chart
from launchbench_report.findings import Finding
from launchbench_report.topics import Topic, place_of, topic_of


@dataclass
class Answer:
    """What every run found in one family, above the chart that they share."""

    anchor: str
    findings: list[tuple[str, Finding]]
    """Each with the label of its run."""
    chart: Chart | None

    @property
    def headlines(self) -> dict[str, list[str]]:
        """The labels of the runs that reached each headline."""
        labels: dict[str, list[str]] = {}
        for label, finding in self.findings:
            labels.setdefault(finding.headline, []).append(label)
        return labels

    def is_in_doubt(self, headline: str) -> bool:
        return any(each.doubts for _, each in self.findings if each.headline == headline)


@dataclass
class Chapter:
    topic: Topic
    answers: list[Answer] = field(default_factory=list)
    other_charts: list[Chart] = field(default_factory=list)


def chapters_of(findings: Sequence[tuple[str, Finding]], charts: Sequence[Chart]) -> list[Chapter]:
    """`findings` pairs each with the label of its run. A topic with nothing to show is left out."""
    chart_of = {chart.family: chart for chart in charts}
    found: dict[str, list[tuple[str, Finding]]] = {}
    for label, finding in findings:
        found.setdefault(finding.family, []).append((label, finding))

    chapters: dict[Topic, Chapter] = {}
    families = sorted(dict.fromkeys([*found, *chart_of]), key=place_of)
    for number, family in enumerate(families):
        topic = topic_of(family)
        chapter = chapters.setdefault(topic, Chapter(topic))
        if family in found:
            chapter.answers.append(Answer(f"finding-{number}", found[family], chart_of.get(family)))
        else:
            chapter.other_charts.append(chart_of[family])
    return list(chapters.values())
