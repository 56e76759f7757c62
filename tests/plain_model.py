"""Plain transformers and PEFT, one prompt at a time: what the local engine must equal."""

import torch
from ftarm.backbones import LocalBackbone
from ftarm.core import Adapter, Label
from ftarm.intake import read_photo
from intake_sets import mosaic
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForImageTextToText, AutoProcessor

OPTIONS = [Label(name=name) for name in ("Stage I", "Stage II", "Stage I or worse", "x")]
OPENING = "A long opening, which the prompts of a batch have in common. " * 2


def photo(seed, size=(32, 32)):
    return read_photo(mosaic(seed).resize(size))


def random_adapter(tiny, folder, parts=("language", "connector", "vision")):
    with LocalBackbone(tiny).network() as network:
        targets = "|".join(network.adapter.targets[part] for part in parts)
        torch.manual_seed(1)
        config = LoraConfig(r=2, lora_alpha=1, target_modules=targets, init_lora_weights=False)
        get_peft_model(network.model, config).save_pretrained(folder)
    return Adapter(folder=folder, digest=str(folder))


class Plain:
    def __init__(self, tiny, adapter=None):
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
        chances = torch.stack(scores).double().softmax(0).tolist()
        return {option.name: chance for option, chance in zip(OPTIONS, chances, strict=True)}

    def text(self, request):
        inputs = self.inputs(request.prompt)
        lengths = {"min_new_tokens": request.min_tokens, "max_new_tokens": request.max_tokens}
        ids = self.model.generate(**inputs, **lengths, do_sample=False)
        reply = ids[0, inputs.input_ids.shape[1] :]
        return self.processor.decode(reply, skip_special_tokens=True).strip()
