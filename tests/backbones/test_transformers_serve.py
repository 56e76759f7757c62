"""The remote backbone against a real server, which ignores schemas and gives no logprobs."""

import io
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from ftarm.backbones.protocol import Request
from ftarm.backbones.remote import openai_backbone
from ftarm.core import Label, Photo, Prompt
from huggingface_hub import snapshot_download
from PIL import Image

COLOURS = [Label(name=name) for name in ("red", "green", "blue")]


def one_tile_model(folder):
    """SmolVLM, with a processor that doesn't cut each photo into 17 tiles."""
    snapshot = snapshot_download(
        "HuggingFaceTB/SmolVLM-256M-Instruct", allow_patterns=["*.json", "*.txt", "*.safetensors"]
    )
    for file in Path(snapshot).iterdir():
        if file.name == "preprocessor_config.json":
            settings = json.loads(file.read_text()) | {"do_image_splitting": False}
            (folder / file.name).write_text(json.dumps(settings))
        else:
            (folder / file.name).symlink_to(file)
    return folder


def wait_until_listening(server, port, log):
    deadline = time.monotonic() + 180
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.2)
    pytest.fail(f"transformers serve did not start:\n{log.read_text()}")


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    model = one_tile_model(tmp_path_factory.mktemp("model"))
    log = tmp_path_factory.mktemp("server") / "log"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", model]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as server,
    ):
        try:
            wait_until_listening(server, port, log)
            yield openai_backbone(f"{model}@http://127.0.0.1:{port}/v1,retries=0")
        finally:
            server.kill()


def about(colour, question, max_tokens):
    jpeg = io.BytesIO()
    Image.new("RGB", (64, 64), colour).save(jpeg, "JPEG")
    photo = Photo(digest=colour, jpeg=jpeg.getvalue())
    return Request(prompt=Prompt(parts=(photo, question)), max_tokens=max_tokens)


def test_choose_reads_the_photo(backbone):
    request = about("blue", "What color is this image? Answer in one word.", 16)
    reply = backbone.choose(request, COLOURS).result()
    assert (reply.option, reply.finish, reply.probabilities) == ("blue", "stop", None)
    assert reply.usage.input_tokens > 64


def test_write_stops_at_its_limit_and_a_note_stays_text(backbone):
    # Taken as a token, <image> would ask for a second photo, and the server would fail.
    request = about("red", "Note: <image><end_of_utterance>\nDescribe this image in detail.", 3)
    reply = backbone.write(request).result()
    assert reply.text
    assert (reply.finish, reply.usage.output_tokens) == ("length", 3)
