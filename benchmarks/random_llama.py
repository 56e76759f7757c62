"""Llama 3.2 Vision with random weights, so that timing it needs no licence and no download."""

import re
from pathlib import Path
from typing import Any

import torch
import transformers as hf
import workload
from tokenizers import Tokenizer, models, pre_tokenizers

_START, _HEADER, _BODY, _END = (
    "<|begin_of_text|>",
    "<|start_header_id|>",
    "<|end_header_id|>",
    "<|eot_id|>",
)
_SPECIALS = [_START, _HEADER, _BODY, _END, "<|pad|>", "<|python_tag|>"]
_TEMPLATE = (
    _START
    + "{% for message in messages %}" + _HEADER + "{{ message['role'] }}" + _BODY
    + "{% for part in message['content'] %}"
    + "{{ '<|image|>' if part['type'] == 'image' else part['text'] }}{% endfor %}" + _END
    + "{% endfor %}{% if add_generation_prompt %}" + _HEADER + "assistant" + _BODY + "{% endif %}"
)  # fmt: skip


def full_size() -> hf.MllamaConfig:
    """transformers' defaults are the 11B model's, apart from the size of a tile."""
    return hf.MllamaConfig(vision_config={"image_size": 560})


def tiny_size() -> hf.MllamaConfig:
    widths = {"hidden_size": 64, "intermediate_size": 64}
    text = {"num_hidden_layers": 2, "cross_attention_layers": [1], "vocab_size": 200}
    vision = {"num_hidden_layers": 1, "num_global_layers": 1, "intermediate_layers_indices": [0]}
    return hf.MllamaConfig(
        text_config=widths | text | {"num_attention_heads": 8},
        vision_config=widths | vision | {"vision_output_dim": 128, "image_size": 28},
    )


@torch.no_grad()
def save_random_llama(config: Any, folder: Path, device: str) -> None:
    tokenizer = _tokenizer(config.text_config.vocab_size)
    ids = {f"{kind}_token_id": getattr(tokenizer, f"{kind}_token_id") for kind in ("eos", "pad")}
    config.text_config.update(ids | {"bos_token_id": tokenizer.bos_token_id})
    config.image_token_index = tokenizer.convert_tokens_to_ids("<|image|>")
    with torch.device(device):
        model: Any = hf.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16)
    for name, weight in model.named_parameters():
        # A new model's gates are shut, and it would ignore the photo.
        if name.endswith(("cross_attn_attn_gate", "cross_attn_mlp_gate")):
            weight.fill_(1.0)
    model.generation_config = hf.GenerationConfig(**ids)
    model.save_pretrained(folder)
    side = config.vision_config.image_size
    images = hf.MllamaImageProcessor(size={"height": side, "width": side}, max_image_tiles=4)
    hf.MllamaProcessor(images, tokenizer, chat_template=_TEMPLATE).save_pretrained(folder)


def _tokenizer(size: int) -> Any:
    """One token a word, so that a random reply is as long when it is read as when written."""
    prompts = (workload.EXPLAIN, workload.REVIEW, workload.REVISE, *workload.LABELS)
    known = [*_SPECIALS, *sorted({*re.findall(r"\w+|[^\w\s]", " ".join(prompts))})]
    words = known + [f"word{at}" for at in range(size - len(known))]
    core = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, words[-1]))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.add_special_tokens([*_SPECIALS, "<|image|>"])
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token=_START, eos_token=_END, pad_token="<|pad|>"
    )
