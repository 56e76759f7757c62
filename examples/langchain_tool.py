"""Our graph as a tool, for `create_agent(model, tools=[tool])` and its like."""

from pathlib import Path

from ftarm.backbones import ScriptedBackbone
from ftarm.graphs import as_tool, load

PHOTO = Path(__file__).with_name("sample.png")

tool = as_tool(load(mode="arm", backbone=ScriptedBackbone(["Stage II"])), folder=PHOTO.parent)
print(tool.invoke({"photo": PHOTO.name, "note": "A blister since Monday."})["label"])
