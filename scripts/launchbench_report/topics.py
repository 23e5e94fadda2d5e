"""The user's questions, in the order in which a report answers them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    name: str
    question: str
    families: tuple[str, ...] = ()
    """In the order of the page."""

    @property
    def anchor(self) -> str:
        return "topic-" + self.name.lower().replace(" ", "-")


def _in(suite: str, names: str) -> tuple[str, ...]:
    return tuple(f"{suite}/{name}" for name in names.split())


# Families are named in full, so that a user's own graph/search is not filed under CUDA graphs.
TOPICS = (
    Topic(
        "Launch shape",
        "Which grid and block should I launch?",
        _in("launch", "geometry block_size block_shape waves group shared_memory"),
    ),
    Topic(
        "Waiting",
        "How should I wait?",
        _in("sync", "mode contention method barrier persistent") + _in("event", "dependency"),
    ),
    Topic(
        "Timing",
        "How should I time a kernel?",
        _in("event", "timing in_graph resolution between cost")
        + _in("kernel", "spin")
        + _in("host", "clock nvtx"),
    ),
    Topic(
        "Graphs",
        "When does a CUDA graph pay?",
        _in("graph", "replay break_even phase build shape node_type instances library loop"),
    ),
    Topic(
        "Launch cost",
        "What does a launch cost?",
        _in("launch", "overhead api parameters checking stream_kind streams threads")
        + _in("launch", "queue_depth from_device printf"),
    ),
    Topic(
        "Memory",
        "What does moving data cost?",
        _in("transfer", "pipeline overlap copy allocate")
        + _in("kernel", "add types")
        + _in("host", "add"),
    ),
    Topic(
        "Start-up",
        "What do starting and compiling cost?",
        _in("startup", "phase") + _in("jit", "compile load first_launch steady"),
    ),
)
OTHER = Topic("Your own", "Your own benchmarks")

_TOPIC_OF = {family: topic for topic in TOPICS for family in topic.families}
_PLACE_OF = {family: place for place, family in enumerate(_TOPIC_OF)}


def topic_of(family: str) -> Topic:
    return _TOPIC_OF.get(family, OTHER)


def place_of(family: str) -> int:
    """A sort key. Users' own families share the last place, so they keep their order."""
    return _PLACE_OF.get(family, len(_PLACE_OF))
