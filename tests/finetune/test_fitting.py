import json
import shutil

import pytest
import torch
from ftarm.backbones import LocalBackbone, ScriptedBackbone
from ftarm.backbones.fast_network import FastNetwork
from ftarm.core import (
    DataError,
    FolderError,
    ModelError,
    SavedModel,
    SettingsError,
    UnsupportedError,
)
from ftarm.core.folders import claim_folder
from ftarm.finetune import Recipe, fit, load_recipe, trainer
from ftarm.finetune.probes import Probes
from ftarm.graphs import assess, assess_all, load
from ftarm.intake import join_groups, read_set
from peft import PeftModel
from safetensors.torch import load_file
from staged_sets import stage_folders, staged_picture
from tiny_models import tiny_smolvlm
from transformers import AutoModelForImageTextToText

QUICK = {"resolution": 32, "epochs": 2, "validation": 0.2}


def weights(model):
    return load_file(model.folder / "adapter_model.safetensors")


def assert_same_weights(one, other, **tolerance):
    torch.testing.assert_close(weights(one), weights(other), **tolerance)


@pytest.fixture
def train(staged, smolvlm, tmp_path):
    def run(out="model", backbone=smolvlm, **recipe):
        return fit(
            staged, tmp_path / out, backbone=backbone, recipe=Recipe(**QUICK | recipe), mode="ft"
        ).tuned

    return run


def test_a_trained_model_classifies_new_photos(tiny, tmp_path, encoded, task):
    recipe = Recipe(**QUICK | {"epochs": 8, "learning_rate": 0.01, "validation": 0.1})
    model = fit(
        stage_folders(tmp_path / "set", 10), tmp_path / "m", backbone=tiny, recipe=recipe, mode="ft"
    ).tuned
    truths = [(stage, seed) for stage in range(1, 5) for seed in range(50, 54)]
    graph = load(model.folder, mode="ft", rationale=False)
    results = list(assess_all(graph, [staged_picture(*truth) for truth in truths]))
    right = [
        one.label == task.label_names[s - 1] for one, (s, _) in zip(results, truths, strict=True)
    ]
    assert sum(right) >= 12
    assert sum(results[0].probabilities.values()) == pytest.approx(1)


def test_the_graph_repeats_the_validation_figures(train, tiny, staged, task):
    from ftarm.finetune import Training

    model = train(backbone=tiny)
    samples = join_groups(read_set(staged, task))
    held_out = Training(samples, task, LocalBackbone(tiny), Recipe(**QUICK)).split.held_out
    results = assess_all(load(model.folder, mode="ft", rationale=False), [s.path for s in held_out])
    chances = [
        one.probabilities[sample.label] for one, sample in zip(results, held_out, strict=True)
    ]
    loss = -torch.tensor(chances).log().mean().item()
    assert loss == pytest.approx(model.manifest.epochs[-1].validation_loss, rel=1e-3)
    assert any(model.manifest.offsets)
    assert model.manifest.revision_accuracy is not None


def test_only_the_classifier_uses_the_adapter(train, tiny):
    graph = load(train(backbone=tiny).folder, critic=ScriptedBackbone(critiques=["Too deep."]))
    calls = assess(graph, staged_picture(1, 99)).calls
    assert [call.tuned for call in calls] == [call.role == "classifier" for call in calls]
    assert "Too deep." in calls[3].prompt


def test_the_folder_is_a_standard_adapter_without_patient_data(train, tiny, staged):
    model = train(backbone=tiny)
    tuned = PeftModel.from_pretrained(
        AutoModelForImageTextToText.from_pretrained(tiny), model.folder
    )
    assert all(p.abs().sum() > 0 for name, p in tuned.named_parameters() if "lora_B" in name)
    assert not [name for name in weights(model) if "vision_model" in name]
    files = [file for file in model.folder.rglob("*") if file.is_file()]
    assert {file.suffix for file in files} == {".json", ".safetensors", ".jinja", ".png"}
    assert not [file for file in files if str(staged).encode() in file.read_bytes()]


def test_the_papers_recipe_trains_q_and_v_alone(staged, llama, tmp_path):
    recipe = load_recipe("paper")
    assert (recipe.rank, recipe.resolution, recipe.epochs, recipe.batch) == (8, 224, 20, 16)
    model = fit(
        staged, tmp_path / "m", backbone=llama, recipe=recipe.replace(epochs=3), mode="ft"
    ).tuned
    assert {name.split(".")[-3] for name in weights(model)} == {"q_proj", "v_proj"}
    assert model.manifest.epochs[-1].train_loss < model.manifest.epochs[0].train_loss
    assert not any(model.manifest.offsets)


def test_an_option_adapts_the_vision_tower(train, tiny):
    model = train(backbone=tiny, adapt=["language", "connector", "vision"], epochs=1)
    learnt = [
        w for name, w in weights(model).items() if "vision_model" in name and "lora_B" in name
    ]
    assert any(weight.abs().sum() > 0 for weight in learnt)


def test_each_view_is_encoded_once_for_all_epochs(train, monkeypatch):
    from ftarm.backbones.smolvlm import SmolVLM

    passes, encode = [], SmolVLM.encode
    monkeypatch.setattr(SmolVLM, "encode", lambda *a: passes.append(1) or encode(*a))
    manifest = train(epochs=3).manifest
    assert len(passes) == 2 * manifest.training_photos + manifest.validation_photos


def test_each_photo_trains_under_a_probe_that_never_saw_it(train, monkeypatch):
    aimed, seen, aim, learn = [], [], Probes.aim, trainer.Trainer._learn
    fitted, fit_probe = [], Probes._fit
    monkeypatch.setattr(Probes, "_fit", lambda p, x, y: fitted.append(len(y)) or fit_probe(p, x, y))
    monkeypatch.setattr(Probes, "aim", lambda p, part: aimed.append((p, part)) or aim(p, part))

    def watched(self, batch, optimizer):
        probes, part = aimed[-1]
        seen.append({one.digest for one in batch} <= {one.digest for one in probes.parts[part]})
        return learn(self, batch, optimizer)

    monkeypatch.setattr(trainer.Trainer, "_learn", watched)
    train(mirror=False)
    probes, last = aimed[-1]
    assert seen and all(seen)
    assert last is None
    assert fitted[1:] == [fitted[0] - len(part) for part in probes.parts]


def test_a_killed_training_resumes_to_the_same_weights(train, monkeypatch, tmp_path, capfd):
    whole, end_epoch = train("whole", epochs=3), trainer.Trainer._end_epoch

    def dying(self, number, *rest):
        if number == 3:
            raise KeyboardInterrupt
        end_epoch(self, number, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer.Trainer, "_end_epoch", dying)
        train(epochs=3)
    with pytest.raises(ModelError, match="not a finished model"):
        SavedModel.open(tmp_path / "model")
    with pytest.raises(FolderError, match="unfinished model from other"):
        train(epochs=4)
    capfd.readouterr()
    resumed = train(epochs=3)
    assert "Epoch 2" not in capfd.readouterr().err
    assert_same_weights(resumed, whole, rtol=0, atol=0)
    assert resumed.manifest.epochs == whole.manifest.epochs


def test_short_of_memory_it_accumulates_to_the_same_model(train, tiny, monkeypatch, capfd):
    plain = {"backbone": tiny, "probe": False, "epochs": 1}
    roomy, score = train("roomy", **plain), FastNetwork.score

    def cramped(network, rows, answers):
        if torch.is_grad_enabled() and len(rows) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return score(network, rows, answers)

    monkeypatch.setattr(FastNetwork, "score", cramped)
    assert_same_weights(train(**plain), roomy, rtol=0, atol=2e-5)
    assert "gradient checkpointing" in capfd.readouterr().err


def test_keep_best_saves_the_epoch_with_the_lowest_validation_loss(train, monkeypatch):
    losses, kept = iter([0.9, 0.2, 0.5, 0.5]), []

    def measure(self, lessons):
        kept.append(self._network.adapter.weights())
        return trainer.Figures(next(losses), 0.5)

    monkeypatch.setattr(trainer.Trainer, "measure", measure)
    model = train(epochs=3, keep="best")
    assert model.manifest.kept_epoch == 2
    torch.testing.assert_close(weights(model), kept[1], rtol=0, atol=0)


def test_nothing_replaces_a_model_or_other_files(train, tmp_path):
    model = train()
    assert train() == model
    with pytest.raises(FolderError, match="finished model from other"):
        train(epochs=1)
    assert SavedModel.open(model.folder) == model
    with pytest.raises(FolderError, match="holds files"):
        train("set")
    with claim_folder(tmp_path / "busy", "model"), pytest.raises(FolderError, match="in use"):
        train("busy")


def test_a_model_is_refused_on_another_backbone_or_task(train, smolvlm, llama, tmp_path):
    folder = train().folder
    for other in (llama, tiny_smolvlm(tmp_path / "same shape", seed=1)):
        with pytest.raises(ModelError, match="trained on the backbone"):
            load(folder, backbone=other)
    with pytest.raises(ModelError, match="trained for the task"):
        load(folder, task="wound-types")
    with pytest.raises(ModelError, match="resolution"):
        load(folder, backbone=LocalBackbone(smolvlm, 16))
    copy = shutil.copytree(smolvlm, tmp_path / "copy")
    (copy / "README.md").write_text("The same weights.")
    assert assess(load(folder, mode="ft", backbone=str(copy)), staged_picture(1, 9)).label


def test_a_newer_format_asks_for_an_upgrade(train):
    manifest = train(epochs=1).folder / "manifest.json"
    manifest.write_text(json.dumps({"format_version": 2}))
    with pytest.raises(ModelError, match="Upgrade"):
        load(manifest.parent)


def test_what_cannot_be_trained_is_refused_before_a_folder_is_made(train, staged, tmp_path):
    with pytest.raises(UnsupportedError, match="can't be fine-tuned"):
        train(backbone="openai:gpt-4o")
    (tmp_path / "recipe.yaml").write_text("epoch: 3")
    with pytest.raises(SettingsError, match=r"recipe\.yaml: epoch"):
        load_recipe(tmp_path / "recipe.yaml")
    shutil.rmtree(staged / "2")
    with pytest.raises(DataError, match="no photo of Stage II"):
        train()
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("idle_words", [False, True])
def test_idle_words_reach_half_of_the_batches(train, monkeypatch, task, idle_words):
    noted, learn = [], trainer.Trainer._learn

    def watched(self, batch, optimizer):
        noted.append({": " in str(lesson.prompt) for lesson in batch})
        return learn(self, batch, optimizer)

    monkeypatch.setattr(trainer.Trainer, "_learn", watched)
    train(idle_words=idle_words, probe=False, batch=5, epochs=1)
    assert noted == [{idle_words}, {False}] * 2


def test_a_change_to_the_trained_prompt_is_reported(staged, smolvlm, tmp_path, task, capsys):
    mine = tmp_path / "prompts"
    mine.mkdir()
    (mine / "classify_tuned.jinja").write_text('{{ photo }}{% include "answer.jinja" %}')
    (mine / "answer.jinja").write_text("{{ task.question }} Mine.")
    model = fit(
        staged, tmp_path / "m", backbone=smolvlm, recipe=Recipe(**QUICK), prompts=mine, mode="ft"
    ).tuned
    graph = load(model.folder, mode="ft", rationale=False)
    assert assess(graph, staged_picture(1, 9)).calls[0].prompt.endswith("Mine.")
    (mine / "answer.jinja").write_text("Changed.")
    for change in ({"prompts": mine}, {"task": task.replace(question="Is it a cat?")}):
        capsys.readouterr()
        load(model.folder, **change)
        assert "this changes classify_tuned.jinja" in capsys.readouterr().err
