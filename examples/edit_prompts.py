"""Edit a template, check it, and read the message that a model would get."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ftarm.graphs import preview
from ftarm.prompts import check_prompts, copy_templates

with TemporaryDirectory() as folder:
    [file] = copy_templates(folder, "answer")
    file.write_text("Judge by depth first. {{ task.qestion }}")
    for fault in check_prompts(folder):
        print(fault.message)

    file.write_text("Judge by depth first. {{ task.question }}")
    photo = Path(__file__).with_name("sample.png")
    for message in preview(photo, "zero-shot", prompts=folder, note="No pain"):
        print(f"To the {message.role}, from {message.template}.jinja:\n{message.text}")
