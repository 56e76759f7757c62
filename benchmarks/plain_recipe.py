"""The workload as transformers and PEFT give it, without tuning."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor
from workload import LABELS, QUESTION, RANK, TRAINING_BATCH, full_reflection

_TARGETS = r".*(text|language)_model.*\.self_attn\.(q|v)_proj"


class PlainRecipe:
    def __init__(self, name: str, dtype: torch.dtype = torch.float32, device: str = "cpu") -> None:
        self._processor: Any = AutoProcessor.from_pretrained(name, padding_side="left")
        base = AutoModelForImageTextToText.from_pretrained(name, dtype=dtype, device_map=device)
        self._model: Any = get_peft_model(base, LoraConfig(r=RANK, target_modules=_TARGETS))
        # SmolVLM's default of 17 tiles a photo would flatter any comparison.
        self._tiles = {"do_image_splitting": False} if base.config.model_type == "idefics3" else {}

    def warm_up(self, photo: Path) -> None:
        self._ask(Image.open(photo).convert("RGB"), QUESTION, 2, True)

    def reflect(self, photos: Sequence[Path]) -> None:
        self._model.eval()
        for photo in photos:
            full_reflection(partial(self._ask, Image.open(photo).convert("RGB")))

    def train_one_epoch(self, photos: Sequence[Path]) -> None:
        self._model.train()
        optimizer = torch.optim.AdamW(w for w in self._model.parameters() if w.requires_grad)
        for start in range(0, len(photos), TRAINING_BATCH):
            batch = [Image.open(p).convert("RGB") for p in photos[start : start + TRAINING_BATCH]]
            answers = [LABELS[at % len(LABELS)] for at in range(len(batch))]
            inputs = self._inputs([f"{self._chat(QUESTION)} {one}" for one in answers], batch)
            labels = inputs.input_ids.clone()
            labels[:, :-2] = -100  # Each answer is two tokens.
            self._model(**inputs, labels=labels).loss.backward()
            optimizer.step()
            optimizer.zero_grad()

    def _ask(self, photo: Image.Image, prompt: str, tokens: int, tuned: bool) -> str:
        inputs = self._inputs([self._chat(prompt)], [photo])
        with nullcontext() if tuned else self._model.disable_adapter():
            ids = self._model.generate(**inputs, min_new_tokens=tokens, max_new_tokens=tokens)
        return self._processor.decode(ids[0, -tokens:], skip_special_tokens=True).strip()

    def _chat(self, prompt: str) -> str:
        content = [{"type": "image"}, {"type": "text", "text": prompt}]
        turns = [{"role": "user", "content": content}]
        return self._processor.apply_chat_template(turns, add_generation_prompt=True)

    def _inputs(self, texts: list[str], photos: list[Image.Image]) -> Any:
        images = [[photo] for photo in photos]
        inputs = self._processor(
            text=texts, images=images, padding=True, return_tensors="pt", **self._tiles
        )
        return inputs.to(self._model.device)
