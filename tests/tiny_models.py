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
_LLAMA = {**_TEXT, "model_type": "llama", "num_hidden_layers": 2}
_TOWER = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
    "image_size": 32,
    "patch_size": 8,
}
_LIVELY = {"initializer_range": 0.2}
_SQUARE = {"height": 32, "width": 32}


def _tokenizer(start, end, others, **named):
    """Byte-level, and like Llama's it adds the start token unless told not to."""
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    core.train_from_iterator(
        [_WORDS], trainers.BpeTrainer(initial_alphabet=alphabet, show_progress=False)
    )
    core.add_special_tokens([start, end, "<|pad|>", *others, *named.values()])
    core.post_processor = processors.TemplateProcessing(
        single=f"{start} $A", special_tokens=[(start, core.token_to_id(start))]
    )
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        bos_token=start,
        eos_token=end,
        pad_token="<|pad|>",
        extra_special_tokens=named,
    )


def _token_ids(tokenizer):
    return {
        f"{kind}_token_id": getattr(tokenizer, f"{kind}_token_id") for kind in ("bos", "eos", "pad")
    }


def _text(tokenizer, **changes):
    return {**_LLAMA, **_token_ids(tokenizer), "vocab_size": len(tokenizer), **changes}


def _template(image, start, end):
    """Turns of the form `role: text`, after the start token."""
    return (
        start
        + "{% for message in messages %}{{ message['role'] }}:"
        + "{{ ' ' if message['content'][0]['type'] == 'text' }}"
        + _CONTENT.replace("IMAGE", f"'{image}'")
        + end
        + "\n{% endfor %}{{ 'assistant:' if add_generation_prompt }}"
    )


@torch.no_grad()
def _save(folder, config, processor, seed):
    torch.manual_seed(seed)
    model = hf.AutoModelForImageTextToText.from_config(config)
    model.lm_head.weight.normal_(std=0.3)
    for name, weight in model.named_parameters():
        # A new model's gates are shut, and it would ignore the photo.
        if name.endswith(("cross_attn_attn_gate", "cross_attn_mlp_gate", "vision_alpha")):
            weight.fill_(1.0)
        if name.endswith("mm_input_projection_weight"):
            weight.normal_(std=0.2)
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
    processor = hf.MllamaProcessor(images, tokenizer, chat_template=template)
    return _save(folder, config, processor, seed)


def tiny_smolvlm(folder, seed=0):
    marks = ["<fake_token_around_image>", "<global-img>", "<image>"]
    tokenizer = _tokenizer("<|im_start|>", "<end_of_utterance>", marks)
    template = _template("<image>", "<|im_start|>", "<end_of_utterance>")
    images = hf.Idefics3ImageProcessor(
        do_image_splitting=False, size={"longest_edge": 32}, max_image_size={"longest_edge": 32}
    )
    processor = hf.Idefics3Processor(images, tokenizer, image_seq_len=4, chat_template=template)
    config = hf.Idefics3Config(
        image_token_id=processor.image_token_id,
        pad_token_id=tokenizer.pad_token_id,
        scale_factor=2,
        text_config=_text(tokenizer),
        vision_config=dict(_TOWER),
    )
    return _save(folder, config, processor, seed)


def _tiny_qwen(folder, config_class, processor_class, tower):
    marks = ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>", "<|video_pad|>"]
    tokenizer = _tokenizer("<|im_start|>", "<|im_end|>", marks)
    template = _template("".join(marks[:3]), "<|im_start|>", "<|im_end|>")
    images = hf.Qwen2VLImageProcessor(patch_size=4, min_pixels=64, max_pixels=4096)
    processor = processor_class(images, tokenizer, hf.Qwen2VLVideoProcessor(), template)
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [1, 1, 2]}
    text = _text(tokenizer, rope_parameters=rope)
    del text["model_type"]
    config = config_class(
        image_token_id=processor.image_token_id,
        video_token_id=processor.video_token_id,
        text_config=text,
        vision_config={"depth": 2, "num_heads": 2, "patch_size": 4, **_LIVELY, **tower},
    )
    return _save(folder, config, processor, 0)


def tiny_qwen2(folder):
    tower = {"embed_dim": 16, "hidden_size": 32}
    return _tiny_qwen(folder, hf.Qwen2VLConfig, hf.Qwen2VLProcessor, tower)


def tiny_qwen25(folder):
    """A photo spans several windows, so that their order is not the reading order."""
    tower = {"hidden_size": 16, "intermediate_size": 32, "out_hidden_size": 32}
    windows = {"window_size": 16, "fullatt_block_indexes": [1]}
    return _tiny_qwen(folder, hf.Qwen2_5_VLConfig, hf.Qwen2_5_VLProcessor, tower | windows)


def tiny_pixtral(folder):
    tokenizer = _tokenizer("<s>", "</s>", ["[IMG]", "[IMG_BREAK]", "[IMG_END]"])
    images = hf.PixtralImageProcessor(size={"longest_edge": 64}, patch_size=8)
    template = _template("[IMG]", "<s>", "</s>")
    processor = hf.PixtralProcessor(images, tokenizer, patch_size=8, chat_template=template)
    config = hf.LlavaConfig(
        image_token_index=processor.image_token_id,
        vision_feature_layer=-1,
        vision_feature_select_strategy="full",
        text_config=_text(tokenizer, model_type="mistral", sliding_window=None),
        vision_config={**_TOWER, "model_type": "pixtral", "image_size": 64},
    )
    return _save(folder, config, processor, 0)


def _tiny_deepseek(folder, config_class, processor_class, images, **towers):
    tokenizer = _tokenizer("<begin>", "<end>", [], image_token="<image_placeholder>")
    template = _template(tokenizer.image_token, "<begin>", "<end>")
    processor = processor_class(images, tokenizer, template, num_image_tokens=16)
    config = config_class(
        image_token_id=processor.image_token_id,
        text_config=_text(tokenizer),
        vision_config={**_TOWER, "model_type": "siglip_vision_model", "vision_use_head": False},
        **towers,
    )
    return _save(folder, config, processor, 0)


def tiny_deepseek(folder):
    images = hf.DeepseekVLImageProcessor(size=_SQUARE)
    return _tiny_deepseek(folder, hf.DeepseekVLConfig, hf.DeepseekVLProcessor, images)


def tiny_deepseek_hybrid(folder):
    fine = {"output_channels": 4, "mlp_dim": 32, "global_attn_indexes": [0], "window_size": 2}
    return _tiny_deepseek(
        folder,
        hf.DeepseekVLHybridConfig,
        hf.DeepseekVLHybridProcessor,
        hf.DeepseekVLHybridImageProcessor(size=_SQUARE, high_res_size=_SQUARE),
        high_res_vision_config={**_TOWER, **_LIVELY, **fine, "model_type": "sam_vision_model"},
    )


def tiny_gemma(folder):
    """Of no known family. Its photo's tokens see each other, and its attention slides."""
    marks = {"boi_token": "<boi>", "eoi_token": "<eoi>", "image_token": "<soft>"}
    tokenizer = _tokenizer("<bos>", "<end_of_turn>", [], **marks)
    template = _template("<boi>", "<bos>", "<end_of_turn>")
    processor = hf.Gemma3Processor(hf.Gemma3ImageProcessor(size=_SQUARE), tokenizer, template, 4)
    layers = {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 8}
    config = hf.Gemma3Config(
        image_token_index=tokenizer.image_token_id,
        mm_tokens_per_image=4,
        tie_word_embeddings=False,
        text_config=_text(tokenizer, model_type="gemma3_text", head_dim=8, **layers),
        vision_config={**_TOWER, "vision_use_head": False},
    )
    return _save(folder, config, processor, 0)
