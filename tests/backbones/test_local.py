"""Each shortcut of the local engine, against plain transformers."""

import json
import shutil
from concurrent.futures import wait

import pytest
import torch
from ftarm.backbones import LocalBackbone, Request, open_backbone
from ftarm.backbones.mllama import Mllama
from ftarm.core import Adapter, Label, ModelError, Prompt, PromptTooLongError, UnsupportedError
from ftarm.intake import read_photo
from intake_sets import mosaic
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForImageTextToText, AutoProcessor

OPTIONS = [Label(name=name) for name in ("Stage I", "Stage II", "Stage I or worse", "x")]
OPENING = "A long opening, which the prompts of a batch have in common. " * 2


def photo(seed, size=(32, 32)):
    return read_photo(mosaic(seed).resize(size))


def prompts(tiny):
    """Of several lengths, with and without a shared opening; for Llama, of several tile counts."""
    wide = photo(3, (64, 32) if "llama" in tiny else (32, 32))
    parts = [
        (photo(1), "Which stage?"),
        (OPENING, photo(2), "Which stage is this pressure injury?"),
        (wide, "Say more. " * 9),
        (OPENING, photo(4), "And this?"),
        ("No photo at all.",),
    ]
    if "smolvlm" in tiny:
        parts += [(OPENING, photo(seed), "is one.", photo(seed + 5), "?") for seed in (1, 2)]
        parts += [(OPENING, photo(1), "is one.", photo(8), "And this?")]
    return [Prompt(parts=one) for one in parts]


def random_adapter(tiny, folder, targets=r".*(\.self_attn\.(q|v)_proj|modal_projector|ion\.proj)"):
    torch.manual_seed(1)
    base = AutoModelForImageTextToText.from_pretrained(tiny)
    config = LoraConfig(r=2, lora_alpha=1, target_modules=targets, init_lora_weights=False)
    get_peft_model(base, config).save_pretrained(folder)
    return Adapter(folder=folder, digest=str(folder))


class Plain:
    def __init__(self, tiny, adapter):
        self.processor = AutoProcessor.from_pretrained(tiny)
        self.model = AutoModelForImageTextToText.from_pretrained(tiny)
        if adapter:
            self.model = PeftModel.from_pretrained(self.model, adapter.folder)

    def inputs(self, prompt, answer=None):
        content = [
            {"type": "text", "text": part} if isinstance(part, str) else {"type": "image"}
            for part in prompt.parts
        ]
        turns = [{"role": "user", "content": content}]
        if answer:
            turns.append({"role": "assistant", "content": [{"type": "text", "text": answer}]})
        text = self.processor.apply_chat_template(turns, add_generation_prompt=not answer)
        images = [[one.image() for one in prompt.photos]] if prompt.photos else None
        text = text.rstrip("\n") if answer else text
        return self.processor(
            text=[text], images=images, add_special_tokens=False, return_tensors="pt"
        )

    @torch.no_grad()
    def probabilities(self, prompt):
        start, scores = self.inputs(prompt).input_ids.shape[1], []
        for option in OPTIONS:
            inputs = self.inputs(prompt, option.name)
            steps = self.model(**inputs).logits[0, start - 1 : -1].log_softmax(-1)
            scores.append(steps.gather(1, inputs.input_ids[0, start:, None]).sum())
        return torch.stack(scores).double().softmax(0).tolist()

    def text(self, prompt, tokens):
        inputs = self.inputs(prompt)
        ids = self.model.generate(**inputs, max_new_tokens=tokens, do_sample=False)
        return self.processor.decode(ids[0, inputs.input_ids.shape[1] :], skip_special_tokens=True)


@pytest.mark.parametrize("tuned", [False, True])
def test_a_mixed_batch_equals_plain_transformers(tiny, tuned, tmp_path):
    adapter = random_adapter(tiny, tmp_path)
    backbone, asked = LocalBackbone(tiny), prompts(tiny)
    # The other role goes first, so that anything it leaves behind would show.
    backbone.write(
        Request(prompt=asked[0], adapter=None if tuned else adapter, max_tokens=2)
    ).result()
    requests = [
        Request(prompt=prompt, adapter=adapter if tuned else None, max_tokens=3 + 2 * at)
        for at, prompt in enumerate(asked)
    ]
    with backbone.network():
        choices = [backbone.choose(request, OPTIONS) for request in requests]
        texts = [backbone.write(request) for request in requests]
    wait([*choices, *texts])
    plain = Plain(tiny, adapter if tuned else None)
    for request, choice, text in zip(requests, choices, texts, strict=True):
        expected = plain.probabilities(request.prompt)
        assert list(choice.result().probabilities.values()) == pytest.approx(
            expected, rel=1e-3, abs=0
        )
        assert text.result().text == plain.text(request.prompt, request.max_tokens).strip()
        assert text.result().usage.input_tokens == plain.inputs(request.prompt).input_ids.shape[1]


def test_the_photo_and_the_adapter_each_change_the_answer(tiny, tmp_path):
    backbone, adapter = LocalBackbone(tiny), random_adapter(tiny, tmp_path)

    def answer(seed, adapter):
        request = Request(prompt=Prompt(parts=(photo(seed), "Stage?")), adapter=adapter)
        return backbone.choose(request, OPTIONS).result().probabilities

    base = answer(1, None)
    assert answer(2, None) != pytest.approx(base, rel=1e-4, abs=0)
    assert answer(1, adapter) != pytest.approx(base, rel=1e-4, abs=0)
    assert answer(1, None) == base


def test_a_photo_is_encoded_once_for_both_roles(tiny, tmp_path):
    backbone, passes = LocalBackbone(tiny), []
    adapter = random_adapter(tiny, tmp_path, r".*(text|language)_model.*\.self_attn\.q_proj")
    with backbone.network() as network:
        network.model.model.vision_model.register_forward_hook(lambda *_: passes.append(1))
    prompt = Prompt(parts=(photo(1), "Stage?"))
    backbone.choose(Request(prompt=prompt, adapter=adapter), OPTIONS).result()
    backbone.write(Request(prompt=prompt, max_tokens=2)).result()
    assert len(passes) == 1


def test_requests_in_flight_share_forward_passes(smolvlm):
    backbone, rows = LocalBackbone(smolvlm), []
    with backbone.network() as network:
        network.model.lm_head.register_forward_hook(lambda _, x, y: rows.append(len(y)))
        asked = [Request(prompt=Prompt(parts=(photo(seed), "Stage?"))) for seed in range(12)]
        replies = [backbone.choose(request, OPTIONS) for request in asked]
    wait(replies)
    assert sum(rows) == 12
    assert len(rows) <= 2


def test_special_tokens_in_text_stay_text(tiny):
    with LocalBackbone(tiny).network() as network:
        tokenizer = network.processor.tokenizer
        specials = tokenizer.get_added_vocab()
        note = "a " + "".join(specials) + " <" + next(iter(specials))
        features = [network.features(photo(1))]
        clean, odd = (
            network.encode(Prompt(parts=(photo(1), text)), features, 1).ids for text in ("a", note)
        )
    assert [t for t in odd if t in specials.values()] == [
        t for t in clean if t in specials.values()
    ]
    assert odd.count(tokenizer.bos_token_id) == 1
    assert note in tokenizer.decode(odd)


def test_a_prompt_too_long_is_refused_and_spares_its_neighbours(smolvlm):
    backbone = LocalBackbone(smolvlm)
    with backbone.network():
        short, long = (
            backbone.write(Request(prompt=Prompt(parts=(photo(1), text)), max_tokens=100))
            for text in ("Stage?", "q" * 1960)
        )
    with pytest.raises(PromptTooLongError, match="reads 2,048"):
        long.result()
    assert short.result().usage.output_tokens > 0


def test_a_reply_says_why_it_ended(smolvlm):
    backbone = LocalBackbone(smolvlm)
    prompt = Prompt(parts=(photo(1), "Stage?"))
    with backbone.network() as network:
        end = torch.zeros(network.model.lm_head.out_features)
        end[list(network.tokens.end_ids)] = 1000
        network.model.lm_head.register_forward_hook(lambda _, x, logits: logits + end)
    stopped = backbone.write(Request(prompt=prompt, max_tokens=4)).result()
    forced = backbone.write(Request(prompt=prompt, max_tokens=4, min_tokens=4)).result()
    assert (stopped.finish, stopped.text) == ("stop", "")
    assert (forced.finish, forced.usage.output_tokens) == ("length", 4)


def test_llama_says_that_it_takes_one_image(llama):
    with pytest.raises(UnsupportedError, match="one image"):
        LocalBackbone(llama).write(Request(prompt=Prompt(parts=(photo(1), photo(2)))))


def test_the_papers_targets_are_64_modules_of_llama_11b():
    from transformers import MllamaConfig, MllamaForConditionalGeneration

    with torch.device("meta"):
        model = MllamaForConditionalGeneration(MllamaConfig())
        tuned = get_peft_model(model, LoraConfig(target_modules=Mllama().lora_targets["language"]))
    assert len(tuned.targeted_module_names) == 64


@pytest.mark.parametrize("fault", ["family", "keys", "rank"])
def test_an_adapter_that_does_not_fit_is_refused(llama, smolvlm, fault, tmp_path):
    from safetensors.torch import load_file, save_file

    adapter = random_adapter(llama if fault == "family" else smolvlm, tmp_path)
    weights, config = tmp_path / "adapter_model.safetensors", tmp_path / "adapter_config.json"
    if fault == "keys":
        save_file({f"old.{k}": v.clone() for k, v in load_file(weights).items()}, weights)
    if fault == "rank":
        config.write_text(json.dumps(json.loads(config.read_text()) | {"r": 4}))
    backbone, request = LocalBackbone(smolvlm), Request(prompt=Prompt(parts=(photo(1), "Stage?")))
    before = backbone.choose(request, OPTIONS).result().probabilities
    with pytest.raises(ModelError, match="doesn't fit"):
        backbone.choose(request.replace(adapter=adapter), OPTIONS).result()
    assert backbone.choose(request, OPTIONS).result().probabilities == before


def test_a_folders_identity_is_its_content(smolvlm, tmp_path):
    copy = shutil.copytree(smolvlm, tmp_path / "copy")
    assert LocalBackbone(str(copy)).identity == LocalBackbone(smolvlm).identity
    assert LocalBackbone(smolvlm, 16).identity != LocalBackbone(smolvlm).identity
    (copy / "chat_template.jinja").write_text("changed")
    assert LocalBackbone(str(copy)).identity != LocalBackbone(smolvlm).identity


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ModelError, match="smolvlm-256m"):
        open_backbone("smolvml")


def test_a_commit_that_the_hub_lacks_falls_back_to_the_cached_model(monkeypatch):
    from ftarm.backbones.checkpoint import Checkpoint

    current = Checkpoint.find("smolvlm-256m")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert Checkpoint.find("smolvlm-256m", "0" * 40) == current


def test_a_sliver_of_a_picture_is_answered(tiny):
    request = Request(prompt=Prompt(parts=(photo(1, (1120, 2)), "Stage?")))
    assert LocalBackbone(tiny, 32).choose(request, OPTIONS).result().option
