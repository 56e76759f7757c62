"""Tiny random image encoders of the real architectures."""

import torch
import transformers as hf
from tiny_models import _tokenizer

_SIZE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


def tiny_siglip(folder):
    torch.manual_seed(0)
    tokenizer = _tokenizer("<s>", "</s>", [])
    size = _SIZE | {"intermediate_size": 32}
    ends = dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], 0)
    config = hf.SiglipConfig(
        text_config=size | ends | {"vocab_size": len(tokenizer)},
        vision_config=size | {"patch_size": 2, "image_size": 28},
    )
    model = hf.SiglipModel(config)
    # Random positions would drown the colours by which the tests' pictures differ.
    model.vision_model.embeddings.position_embedding.weight.data.zero_()
    for part in (model, tokenizer, hf.SiglipImageProcessor()):
        part.save_pretrained(folder)
    return str(folder)


def tiny_dino(folder):
    torch.manual_seed(0)
    config = hf.Dinov2Config(**_SIZE, patch_size=3, image_size=30, initializer_range=0.1)
    for part in (hf.Dinov2Model(config), hf.BitImageProcessor()):
        part.save_pretrained(folder)
    return str(folder)
