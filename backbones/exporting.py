"""Tracing a model's decoder into an OpenVINO graph.

It runs in a process of its own, since it takes a float32 copy of the model:
python -m ftarm.backbones.exporting MODEL_FOLDER OUT_FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForImageTextToText, DynamicCache

from .exported import GRAPH
from .openvino_runtime import openvino


class _Step(nn.Module):
    """transformers' decoder and head, with the cache as plain tensors.

    OpenVINO fuses attention with a cache that it keeps only where the rows are gathered first.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.decoder = model.get_decoder()
        self.head = model.get_output_embeddings()

    def forward(
        self, embeddings: Tensor, mask: Tensor, positions: Tensor, rows: Tensor, *past: Tensor
    ) -> tuple[Tensor, ...]:
        cache: Any = DynamicCache(config=self.decoder.config)
        for layer, keys, values in zip(cache.layers, past[::2], past[1::2], strict=True):
            layer.lazy_initialization(keys, values)
            layer.keys, layer.values = keys.index_select(0, rows), values.index_select(0, rows)
        output = self.decoder(
            inputs_embeds=embeddings, attention_mask=mask, position_ids=positions, cache=cache
        )
        return self.head(output.last_hidden_state), *_flat(cache)


@torch.no_grad()
def trace(model: Any) -> Any:
    """A float32 graph. Its states are each layer's keys and values, named in that order."""
    # With one new token, transformers would take a shortcut that OpenVINO doesn't recognise.
    rows, read, new = 2, 5, 3
    ids = torch.zeros(rows, read, dtype=torch.long)
    past = _flat(model.get_decoder()(input_ids=ids, use_cache=True).cache)
    embeddings = model.get_input_embeddings()(ids[:, :new])
    inputs = (
        embeddings,
        torch.zeros(rows, 1, new, read + new),
        ids[:, :new],
        torch.arange(rows, dtype=torch.int32),
    )
    _, heads, _, width = past[0].shape
    shapes = [[-1, -1, embeddings.shape[2]], [-1, 1, -1, -1], [-1, -1], [-1]]
    graph = openvino.convert_model(
        _Step(model).eval(),
        example_input=(*inputs, *past),
        input=shapes + [[-1, heads, -1, width] for _ in past],
    )
    states = list(zip(graph.get_parameters()[len(inputs) :], graph.get_results()[1:], strict=True))
    for number, (before, _) in enumerate(states):
        before.set_friendly_name(f"{number:04}")
    passes = openvino.passes.Manager()
    passes.register_pass(openvino.passes.MakeStateful(states))
    passes.run_passes(graph)
    return graph


def _flat(cache: Any) -> list[Tensor]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


def _export(folder: Path, out: Path) -> None:
    import nncf

    graph = trace(AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32))
    graph = nncf.compress_weights(graph, mode=nncf.CompressWeightsMode.INT8_SYM)
    openvino.save_model(graph, out / GRAPH, compress_to_fp16=False)


if __name__ == "__main__":
    _export(*map(Path, sys.argv[1:]))
