"""A graph as a LangChain tool."""

from pathlib import Path
from typing import Annotated, Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from ..core import FtarmError
from .modes import Graph
from .running import assess

_SHOWN = {
    "label",
    "probabilities",
    "needs_review",
    "review_reasons",
    "question",
    "rationale",
    "error",
}


def as_tool(
    graph: Graph,
    folder: str | Path,
    name: str = "classify_photo",
    description: str = "Classify a photo. Always pass on its reasons for review.",
) -> BaseTool:
    """A language model names the photos, so it can reach only those in `folder`."""
    root = Path(folder).resolve()

    def classify(
        photo: Annotated[str, "The photo's file name."],
        note: Annotated[str | None, "What a person says about it."] = None,
        location: str | None = None,
    ) -> dict[str, Any]:
        if not (file := (root / photo).resolve()).is_relative_to(root):
            raise ToolException(f"{photo} is outside the folder of photos.")
        try:
            return assess(graph, file, note, location).model_dump(mode="json", include=_SHOWN)
        except FtarmError as error:
            raise ToolException(str(error)) from error

    return StructuredTool.from_function(
        classify, name=name, description=description, handle_tool_error=True
    )
