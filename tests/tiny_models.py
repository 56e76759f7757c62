"""Tiny random models of the real architectures, with real processors."""

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

_WORDS = "Stage I Stage II Stage III Stage IV Which stage is this pressure injury? the wound user"
_CONTENT = (
    "{% for part in message['content'] %}"
    "{{ IMAGE if part['type'] == 'image' else part['text'] }}{% endfor %}"
)
_TEXT = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
    "initializer_range": 0.2,
}


def _tokenizer(start, end, others):
    """Byte-level, and like Llama's it adds the start token unless told not to."""
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    core.train_from_iterator(
        [_WORDS], trainers.BpeTrainer(initial_alphabet=alphabet, show_progress=False)
    )
    core.add_special_tokens([start, end, "<|pad|>", *others])
    core.post_processor = processors.TemplateProcessing(
        single=f"{start} $A", special_tokens=[(start, core.token_to_id(start))]
    )
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token=start, eos_token=end, pad_token="<|pad|>"
    )


def _token_ids(tokenizer):
    return {
        f"{kind}_token_id": getattr(tokenizer, f"{kind}_token_id") for kind in ("bos", "eos", "pad")
    }


def _save(folder, model, processor):
    model.generation_config = hf.GenerationConfig(**_token_ids(processor.tokenizer))
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def tiny_llama(folder, seed=0):
    marks = ["<|start_header_id|>", "<|end_header_id|>", "<|python_tag|>", "<|image|>"]
    tokenizer = _tokenizer("<|begin_of_text|>", "<|eot_id|>", marks)
    header = "<|start_header_id|>%s<|end_header_id|>\n\n"
    template = (
        "{{ bos_token }}{% for message in messages %}"
        + "{{ '" + header % "' + message['role'] + '" + "' }}"
        + _CONTENT.replace("IMAGE", "'<|image|>'")
        + "<|eot_id|>{% endfor %}{% if add_generation_prompt %}{{ '"
        + header % "assistant"
        + "' }}{% endif %}"
    )  # fmt: skip
    images = hf.MllamaImageProcessor(size={"height": 32, "width": 32}, max_image_tiles=4)
    # As in the real model, the image token lies just past the vocabulary, and has no logit.
    image_id = tokenizer.convert_tokens_to_ids("<|image|>")
    config = hf.MllamaConfig(
        image_token_index=image_id,
        text_config={
            **_TEXT,
            **_token_ids(tokenizer),
            "vocab_size": image_id,
            "num_hidden_layers": 3,
            "cross_attention_layers": [1],
        },
        vision_config={
            "hidden_size": 16,
            "intermediate_size": 32,
            "attention_heads": 2,
            "num_hidden_layers": 2,
            "num_global_layers": 1,
            "intermediate_layers_indices": [0],
            "vision_output_dim": 32,
            "image_size": 32,
            "patch_size": 8,
        },
    )
    torch.manual_seed(seed)
    model = hf.MllamaForConditionalGeneration(config)
    with torch.no_grad():
        model.lm_head.weight.normal_(std=0.3)
        # A new model's gates are shut, and it would ignore the photo.
        for name, weight in model.named_parameters():
            if "cross_attn" in name and name.endswith("_gate"):
                weight.fill_(1.0)
    return _save(folder, model, hf.MllamaProcessor(images, tokenizer, chat_template=template))


def tiny_smolvlm(folder, seed=0):
    marks = ["<fake_token_around_image>", "<global-img>", "<image>"]
    tokenizer = _tokenizer("<|im_start|>", "<end_of_utterance>", marks)
    template = (
        "<|im_start|>{% for message in messages %}{{ message['role'] }}:"
        "{{ ' ' if message['content'][0]['type'] == 'text' }}"
        + _CONTENT.replace("IMAGE", "'<image>'")
        + "<end_of_utterance>\n{% endfor %}{{ 'assistant:' if add_generation_prompt }}"
    )
    images = hf.Idefics3ImageProcessor(
        do_image_splitting=False, size={"longest_edge": 32}, max_image_size={"longest_edge": 32}
    )
    processor = hf.Idefics3Processor(images, tokenizer, image_seq_len=4, chat_template=template)
    config = hf.Idefics3Config(
        image_token_id=processor.image_token_id,
        pad_token_id=tokenizer.pad_token_id,
        scale_factor=2,
        text_config={
            **_TEXT,
            **_token_ids(tokenizer),
            "model_type": "llama",
            "vocab_size": len(tokenizer),
            "num_hidden_layers": 2,
        },
        vision_config={
            "hidden_size": 16,
            "intermediate_size": 32,
            "num_attention_heads": 2,
            "num_hidden_layers": 1,
            "image_size": 32,
            "patch_size": 8,
        },
    )
    torch.manual_seed(seed)
    model = hf.Idefics3ForConditionalGeneration(config)
    with torch.no_grad():
        model.lm_head.weight.normal_(std=0.3)
    return _save(folder, model, processor)
