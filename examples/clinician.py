"""Pause for a clinician, resume after a restart, and assess again with a new note."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ftarm.agents import clinician
from ftarm.backbones import ScriptedBackbone
from ftarm.graphs import Thread, checkpoints, load

PHOTO = Path(__file__).with_name("sample.png")
backbone = ScriptedBackbone(["Stage II", "Stage III", "Stage IV"])

with TemporaryDirectory() as folder:
    with checkpoints(Path(folder, "cases.sqlite")) as saver:
        graph = load(mode="arm", backbone=backbone, critic=clinician, rounds=1, checkpointer=saver)
        Thread(graph, "bed 12").start(PHOTO)

    # Another process could do this part, days later.
    with checkpoints(Path(folder, "cases.sqlite")) as saver:
        graph = load(mode="arm", backbone=backbone, critic=clinician, rounds=1, checkpointer=saver)
        thread = Thread(graph, "bed 12")
        print("Waiting:", thread.waiting and thread.waiting.label)
        revised = thread.answer("Fat is visible.")
        thread.reassess("Bone is felt.")
        confirmed = thread.answer(True)
        print(revised and revised.label, "then", confirmed and confirmed.label)
