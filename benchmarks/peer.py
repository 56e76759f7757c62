"""The workload on a llama.cpp server on loopback. docs/speed.md says how to start one.

It runs without an adapter, which favours it: its prompt cache never has to be dropped.
"""

import base64
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import Queue
from typing import Any

from openai import OpenAI
from workload import full_reflection

SLOTS = 8


class Peer:
    def __init__(self, port: int) -> None:
        self._client = OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none", timeout=600)
        # A photo keeps one slot, so that its cached prefix is used again.
        self._slots: Queue[int] = Queue()
        for slot in range(SLOTS):
            self._slots.put(slot)

    def reflect(self, photos: Sequence[Path]) -> None:
        with ThreadPoolExecutor(SLOTS) as pool:
            list(pool.map(self._reflect, photos))

    def _reflect(self, photo: Path) -> None:
        url = "data:image/jpeg;base64," + base64.b64encode(photo.read_bytes()).decode()
        slot = self._slots.get()
        try:
            full_reflection(partial(self._ask, url, slot))
        finally:
            self._slots.put(slot)

    def _ask(self, url: str, slot: int, prompt: str, tokens: int, _tuned: bool) -> str:
        content = [
            {"type": "image_url", "image_url": {"url": url}},
            {"type": "text", "text": prompt},
        ]
        messages: Any = [{"role": "user", "content": content}]
        reply = self._client.chat.completions.create(
            model="local",
            messages=messages,
            max_tokens=tokens,
            temperature=0,
            extra_body={"ignore_eos": True, "id_slot": slot},
        )
        assert reply.usage and reply.usage.completion_tokens == tokens
        return (reply.choices[0].message.content or "").strip()
