"""Llama 3.2 11B Vision at full size with random weights, against the plain recipe in bfloat16.

python benchmarks/gpu.py           needs one 80 GB GPU, and 22 GB in the temporary folder
python benchmarks/gpu.py --tiny    the same steps on a toy model, on any machine

The last line is JSON.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from unittest.mock import patch

import torch
import typer
from accelerate.utils.memory import clear_device_cache
from engine import Engine
from ftarm.backbones import LocalBackbone, guessing
from plain_recipe import PlainRecipe
from random_llama import full_size, save_random_llama, tiny_size
from workload import TRAINING_BATCH, seconds_a_photo, take_photos

_QLORA_BYTES = 24e9
# Four tiles, as for a phone's photo.
_SIDE = 1120


def main(tiny: bool = False, count: Annotated[int, typer.Option(min=1)] = 64) -> None:
    on_gpu = torch.cuda.is_available()
    if not (on_gpu or tiny):
        raise SystemExit("There is no GPU here. --tiny runs a toy model.")
    device, dtype = ("cuda:0", torch.bfloat16) if on_gpu else ("cpu", torch.float32)
    with TemporaryDirectory() as name:
        scratch, model = Path(name), str(Path(name, "model"))
        save_random_llama(tiny_size() if tiny else full_size(), Path(model), device)
        clear_device_cache(garbage_collection=True)
        first, single, *files = take_photos(2 + count + TRAINING_BATCH, None, scratch, _SIDE)
        batch, lessons = files[:count], files[count:]

        plain = PlainRecipe(model, dtype, device)
        plain.warm_up(first)
        # It takes photos one by one, so its throughput is its speed on one.
        seconds = {"plain": seconds_a_photo(plain.reflect, [single])}
        plain.train_one_epoch([first])
        seconds["step_plain"] = seconds_a_photo(plain.train_one_epoch, lessons)
        del plain
        clear_device_cache(garbage_collection=True)

        backbone = LocalBackbone(model, device=device)
        ours = Engine(backbone, scratch)
        ours.reflect([first])
        # Random weights repeat themselves as no real model does, which would flatter guessing.
        with patch.object(guessing, "LONGEST_GUESS", 0):
            seconds["single_ours"] = seconds_a_photo(ours.reflect, [single])
        seconds["batch_ours"] = seconds_a_photo(ours.reflect, batch)
        # The first step on a photo encodes it, and those of later epochs don't.
        seconds["first_step_ours"] = seconds_a_photo(lambda some: ours.train(some, 1), lessons)
        seconds["later_step_ours"] = seconds_a_photo(lambda some: ours.train(some, 1), lessons)
        backbone.release()
        clear_device_cache(garbage_collection=True)

        if on_gpu:
            # Held to 24 GB, training adapts as it would on such a card, or fails.
            total = torch.cuda.get_device_properties(device).total_memory
            torch.cuda.set_per_process_memory_fraction(min(1.0, _QLORA_BYTES / total), device)
            torch.cuda.reset_peak_memory_stats(device)
        qlora = Engine(LocalBackbone(model, device=device, quantize="4bit"), scratch)
        seconds["first_step_qlora"] = seconds_a_photo(lambda some: qlora.train(some, 1), lessons)
    figures = {
        "batch_vs_plain": seconds["plain"] / seconds["batch_ours"],
        "single_vs_plain": seconds["plain"] / seconds["single_ours"],
        "first_step_vs_plain": seconds["step_plain"] / seconds["first_step_ours"],
        "later_step_vs_plain": seconds["step_plain"] / seconds["later_step_ours"],
        "qlora_peak_gb": torch.cuda.max_memory_reserved(device) / 1e9 if on_gpu else None,
        "seconds_a_photo": seconds,
        "device": torch.cuda.get_device_name(device) if on_gpu else device,
        "size": "tiny" if tiny else "11B",
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    typer.run(main)
