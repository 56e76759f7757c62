"""A graph for `langgraph dev`, whose input is JSON: a photo's path or data URL, and a note."""

import base64
from typing import Any, NotRequired

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

from ..core import Assessment, Case
from .modes import Graph
from .running import start


class Given(TypedDict):
    photo: str
    note: NotRequired[str | None]
    location: NotRequired[str | None]


class _Whole(Given):
    case: Case
    assessment: Assessment


def for_studio(graph: Graph) -> CompiledStateGraph[Any, None, Any, Any]:
    """`graph`, behind a node that reads the photo."""

    def read(state: Given) -> Any:
        photo = state["photo"]
        source = base64.b64decode(photo.partition(",")[2]) if photo.startswith("data:") else photo
        return start(source, state.get("note"), state.get("location"))

    whole = StateGraph(_Whole, input_schema=Given)
    whole.add_node(read).add_node("assess", graph)
    whole.add_edge(START, "read").add_edge("read", "assess")
    return whole.compile(name=graph.name)
