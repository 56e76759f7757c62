"""The local engine: caches, batches, failures and names."""

import json
import shutil
from concurrent.futures import wait

import pytest
import torch
from ftarm.backbones import LocalBackbone, Request, open_backbone, prefill
from ftarm.backbones.guessing import Guesser
from ftarm.backbones.mllama import Mllama
from ftarm.backbones.rows import Encoded, Writing
from ftarm.core import (
    BackboneError,
    ModelError,
    Prompt,
    PromptTooLongError,
    UnsupportedError,
)
from peft import LoraConfig, get_peft_model
from plain_model import OPENING, OPTIONS, Plain, photo, random_adapter


def test_a_photo_is_encoded_once_for_both_roles(tiny, tmp_path):
    backbone, passes = LocalBackbone(tiny), []
    adapter = random_adapter(tiny, tmp_path, ["language"])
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


def watch_tokens(backbone):
    """The (rows, tokens) of each pass of the language model, from now on."""
    shapes = []
    with backbone.network() as network:
        embeddings = network.model.get_input_embeddings()
        embeddings.register_forward_hook(lambda _, ids, y: shapes.append(tuple(ids[0].shape)))
    return shapes


def asking(*parts, **fields):
    return Request(prompt=Prompt(parts=parts), **fields)


def forced(seed, tokens):
    return asking(photo(seed), "Stage?", min_tokens=tokens, max_tokens=tokens)


def test_a_photos_prefix_is_read_once_for_each_state_of_the_adapter(tiny, tmp_path):
    backbone, adapter = LocalBackbone(tiny), random_adapter(tiny, tmp_path)
    shapes = watch_tokens(backbone)
    for seed, role in [(1, None), (1, adapter), (2, None), (1, None), (1, adapter)]:
        backbone.write(asking(OPENING[:9], photo(seed), "?", adapter=role, max_tokens=1)).result()
    whole, *others, base_again, tuned_again = (tokens for _, tokens in shapes)
    assert others == [whole, whole]
    assert base_again == tuned_again < whole - 9


def test_an_opening_is_shared_between_photos_except_by_llama(tiny):
    backbone = LocalBackbone(tiny)
    shapes = watch_tokens(backbone)
    with backbone.network():
        asked = [backbone.write(asking(OPENING, photo(s), "?", max_tokens=1)) for s in range(4)]
    length = asked[-1].result().usage.input_tokens
    wait(asked)
    read = sum(rows * tokens for rows, tokens in shapes)
    assert read == 4 * length if "llama" in tiny else read < 2 * length


def test_the_prefix_cache_keeps_to_its_bytes(smolvlm, monkeypatch):
    # A token's keys and values take 256 bytes, so this holds one photo's prefix and not two.
    monkeypatch.setattr(prefill, "_PREFIX_BYTES", 4000)
    backbone = LocalBackbone(smolvlm)
    shapes = watch_tokens(backbone)
    for seed in (1, 1, 2, 1):
        backbone.write(forced(seed, 1)).result()
    first, kept, _, dropped = shapes
    assert kept < first == dropped
    too_large = asking(OPENING, photo(1), "?", max_tokens=3)
    assert backbone.write(too_large).result().text == Plain(smolvlm).text(too_large)


@pytest.fixture
def no_guesses(monkeypatch):
    monkeypatch.setattr(Guesser, "guess", lambda *_: [])


def test_a_short_reply_leaves_before_a_long_one_ends(smolvlm, no_guesses):
    backbone, passes_at_reply = LocalBackbone(smolvlm), []
    shapes = watch_tokens(backbone)
    with backbone.network():
        long, short = backbone.write(forced(1, 30)), backbone.write(forced(2, 3))
        short.add_done_callback(lambda _: passes_at_reply.append(len(shapes)))
    assert long.result().usage.output_tokens == 30
    assert passes_at_reply == [3]
    assert [rows for rows, _ in shapes] == [2] * 3 + [1] * 27


def test_a_cancelled_request_stops_and_spares_its_neighbour(smolvlm, no_guesses):
    backbone, asked = LocalBackbone(smolvlm), forced(2, 10)
    shapes = watch_tokens(backbone)
    with backbone.network() as network:
        waiting, running = backbone.write(forced(3, 500)), backbone.write(forced(1, 500))
        neighbour = backbone.write(asked)
        waiting.cancel()
        network.model.lm_head.register_forward_hook(
            lambda *_: (len(shapes) == 3 and running.cancel(), None)[1]
        )
    assert not wait([waiting, running, neighbour], timeout=60).not_done
    assert running.cancelled()
    assert neighbour.result().text == Plain(smolvlm).text(asked)
    assert [rows for rows, _ in shapes] == [2] * 3 + [1] * 7


@pytest.mark.parametrize("min_tokens", [0, 40])
def test_guessing_ahead_saves_passes_and_changes_no_text(tiny, min_tokens, monkeypatch):
    backbone = LocalBackbone(tiny)
    asked = asking(photo(1), "Stage?", min_tokens=min_tokens, max_tokens=40)
    with backbone.network() as network:
        inputs = Plain(tiny).inputs(asked.prompt)
        ids = network.model.generate(**inputs, min_new_tokens=min_tokens, max_new_tokens=40)
        truth = ids[0, inputs.input_ids.shape[1] :].tolist()

    def partly_right(_, row):
        return [*truth[len(row.ids) :][:3], 7][: row.max_tokens - len(row.ids) - 1]

    monkeypatch.setattr(Guesser, "guess", partly_right)
    shapes = watch_tokens(backbone)
    reply = backbone.write(asked).result()
    assert (reply.text, reply.usage.output_tokens) == (Plain(tiny).text(asked), len(truth))
    assert len(shapes) <= 2 + len(truth) / 4


def test_a_guess_goes_on_as_the_last_words_did_before():
    def guess(prompt, reply, max_tokens=50):
        return guesser.guess(Writing(Encoded(prompt, []), 0, max_tokens, bool, reply))

    guesser = Guesser()
    assert guess([1, 2, 3, 4, 5, 6, 7], [9, 2, 3]) == []
    assert guess([1, 2, 3, 4, 5, 6, 7], [1, 2, 3]) == [4, 5, 6]
    assert guess([1, 2, 3, 4, 5, 6, 7], [1, 2, 3], max_tokens=5) == [4]
    guesser.learn(3, 3)
    assert guess([9], [1, 2, 1, 2, 1]) == [2, 1, 2, 1, 2, 1, 2]
    guesser.learn(50, 0)
    assert guess([9], [1, 2, 1, 2, 1]) == []


def cramp(network, most_rows, refusals):
    def refuse(_, inputs):
        if len(inputs[0]) > most_rows:
            refusals.append(len(inputs[0]))
            raise torch.OutOfMemoryError("CUDA out of memory.")

    network.model.lm_head.register_forward_pre_hook(refuse)


def test_short_of_memory_the_batch_shrinks_and_stays_small(smolvlm):
    backbone, plain, refusals = LocalBackbone(smolvlm), Plain(smolvlm), []
    asked = [forced(seed, 3) for seed in range(8)]
    with backbone.network() as network:
        cramp(network, 3, refusals)
    for _ in range(2):
        refusals.clear()
        with backbone.network():
            replies = [backbone.write(request) for request in asked]
        assert [reply.result().text for reply in replies] == [plain.text(one) for one in asked]
    assert max(refusals, default=0) <= 4


def test_a_request_that_does_not_fit_alone_says_so(smolvlm):
    backbone = LocalBackbone(smolvlm)
    with backbone.network() as network:
        cramp(network, 0, [])
    with pytest.raises(BackboneError, match="ran out of memory"):
        backbone.write(forced(1, 2)).result()


def test_a_request_that_breaks_the_model_spares_its_neighbours(smolvlm):
    backbone = LocalBackbone(smolvlm)
    with backbone.network() as network:
        (poison,) = network.processor.tokenizer.encode("~", add_special_tokens=False)

        def choke(_, inputs):
            if poison in inputs[0]:
                raise ArithmeticError

        network.model.get_input_embeddings().register_forward_pre_hook(choke)
        replies = [backbone.choose(asking(photo(1), text), OPTIONS) for text in "ab~cd"]
    failures = [type(reply.exception()) for reply in replies]
    assert failures.pop(2) is ArithmeticError
    assert set(failures) == {type(None)}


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
    assert backbone.choose(request, OPTIONS).result().probabilities == pytest.approx(before, 1e-4)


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


def test_gpt_4o_has_presets():
    assert open_backbone("GPT-4o-mini").identity == open_backbone("openai:gpt-4o-mini").identity
    assert open_backbone("gpt-4o").name == "openai:gpt-4o"


def test_deepseek_vl2_is_not_taken_for_deepseek_vl():
    with pytest.raises(UnsupportedError, match="Serve it"):
        open_backbone("deepseek-vl2")


def test_a_model_that_reads_no_images_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(UnsupportedError, match="type gpt2"):
        open_backbone(str(tmp_path))
