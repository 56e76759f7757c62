"""Any other image-text model of transformers, through its own processor, forward and `generate`.

Each shortcut rests on what a family does with positions, masks and caches. So none is taken here:
prompts go one at a time, and a photo is encoded in each pass.
"""

import inspect
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms.functional import pil_to_tensor, to_pil_image

from ..core import Prompt, UnsupportedError
from .family import Features, shrunk
from .feature_cache import FeatureCache
from .loading import linear_layers
from .network import Network
from .rows import Encoded, Writing

_ATTENTION_INPUTS = r".*\.(q_proj|v_proj|qkv_proj|qkv|query|value|query_key_value)"


class GeneralNetwork(Network):
    def __init__(
        self, model: Any, processor: Any, resolution: int | None, cache: FeatureCache
    ) -> None:
        if model.config.is_encoder_decoder or not getattr(processor, "chat_template", None):
            raise UnsupportedError(
                f"The {model.config.model_type} model is not a chat model: a backbone needs a chat "
                "template, and a decoder that reads the prompt itself."
            )
        super().__init__(model, processor, _lora_targets(model), cache)
        self._resolution = resolution
        self._trims_logits = "logits_to_keep" in inspect.signature(model.forward).parameters

    def score(self, rows: Sequence[Encoded], answers: Sequence[list[int]]) -> Tensor:
        return torch.stack(
            [torch.stack([self._score(row, answer) for answer in answers]) for row in rows]
        )

    def write(self, rows: Sequence[Writing]) -> Iterator[Writing]:
        for row in rows:
            start = time.perf_counter()
            ids = self.model.generate(
                **row.prompt.inputs,
                min_new_tokens=min(row.min_tokens, row.max_tokens),
                max_new_tokens=row.max_tokens,
                do_sample=False,
                num_beams=1,
                repetition_penalty=1.0,
                eos_token_id=list(self.tokens.end_ids),
                pad_token_id=min(self.tokens.end_ids),
                stopping_criteria=[lambda *_, row=row, **__: row.cancelled()],
            )
            row.ids = ids[0, len(row.prompt.ids) :].tolist()
            row.stopped = row.ids[-1] in self.tokens.end_ids
            row.seconds = time.perf_counter() - start
            yield row

    def free_memory(self) -> None:
        """It keeps nothing there."""

    def _see(self, image: Image.Image) -> Features:
        return {"pixels": pil_to_tensor(shrunk(image, self._resolution))}

    def _tokenise(self, prompt: Prompt, features: list[Features]) -> Encoded:
        # The processor tokenises the text whole, so special tokens get a zero-width space.
        question = self.tokens.turn("user", prompt, "\u200b")
        places = [item for item in question["content"] if item["type"] == "image"]
        for place, photo in zip(places, features, strict=True):
            place["image"] = to_pil_image(photo["pixels"])
        inputs = self.processor.apply_chat_template(
            [question],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        ).to(self.model.device, self.model.dtype)
        return Encoded(inputs["input_ids"][0].tolist(), features, inputs=dict(inputs))

    def _score(self, row: Encoded, answer: list[int]) -> Tensor:
        inputs: dict[str, Any] = dict(row.inputs)
        ids = inputs["input_ids"]
        # Masks and token types go on as the prompt ends: with text that is attended to.
        longer = torch.arange(ids.shape[1] + len(answer) - 1).clamp(max=ids.shape[1] - 1)
        for name, tensor in row.inputs.items():
            if name.endswith(("attention_mask", "type_ids")) and tensor.shape[:2] == ids.shape:
                inputs[name] = tensor[:, longer]
        inputs["input_ids"] = ids.new_tensor([row.ids + answer[:-1]])
        if self._trims_logits:
            inputs["logits_to_keep"] = len(answer)
        logits = self.model(**inputs, use_cache=False).logits[0, -len(answer) :]
        return logits.float().log_softmax(-1)[range(len(answer)), answer].sum()


def _lora_targets(model: Any) -> dict[str, str]:
    """The connector is every linear layer outside the tower, the language model and its head."""
    language = {*linear_layers(model, model.get_decoder())}
    head = {*linear_layers(model, model.get_output_embeddings())}
    vision = {*linear_layers(model, model.get_encoder("image"))} - language - head
    return {
        "language": _any_of(name for name in language if re.fullmatch(_ATTENTION_INPUTS, name)),
        "connector": _any_of({*linear_layers(model, model)} - language - head - vision),
        "vision": _any_of(name for name in vision if re.fullmatch(_ATTENTION_INPUTS, name)),
    }


def _any_of(names: Iterable[str]) -> str:
    patterns = {re.sub(r"(?<=\.)\d+(?=\\\.)", r"\\d+", re.escape(name)) for name in names}
    return "|".join(sorted(patterns)) or "(?!)"
