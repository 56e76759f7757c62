"""What each part of the specialist adds, on inner validation alone.

    python benchmarks/specialists.py piseg/categories.csv FEATURES

Each variant is fitted on every fold's training side, where it is judged on held-out groups. No
fold's test photos are scored. FEATURES is a folder for encoded photos, such as a run's `features`.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from ftarm.finetune import SpecialistTraining, load_recipe
from ftarm.intake import add_watched, make_folds, read_set
from ftarm.prompts import load_task


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("features", type=Path)
    parser.add_argument("--folds", type=int, default=5, help="how many training sides to use")
    arguments = parser.parse_args()

    task, default = load_task(), load_recipe().specialist
    samples = read_set(arguments.data, task.with_categories())
    staged = make_folds([sample for sample in samples if sample.label in task.label_names])
    watching = add_watched(staged, samples, twins=True)
    whole = default.replace(views=1)
    variants = {
        "SigLIP 2, pooled towards the middle": (
            whole.replace(encoders=default.encoders[:1], outlines=False),
            staged,
        ),
        "and a locator taught by outlines": (whole.replace(encoders=default.encoders[:1]), staged),
        "and DINOv2-base": (whole, staged),
        "and the watched categories' photos": (whole, watching),
        "and two varied views": (default.replace(closer_looks=0), watching),
        "and closer looks": (default, watching),
    }
    # The gates for the subject don't touch accuracy, and take most of the time.
    task = task.replace(
        gates=task.gates.replace(
            subject=None, watch=tuple(one.replace(looks=()) for one in task.gates.watch)
        )
    )
    for name, (recipe, folds) in variants.items():
        right, losses = [], []
        for split in folds.splits[: arguments.folds]:
            training = SpecialistTraining(split.training, task, recipe, arguments.features)
            with TemporaryDirectory() as folder:
                for truth, shares in training.run(Path(folder)).held_out.values():
                    right.append(np.argmax(shares) == truth)
                    losses.append(-np.log(shares[truth]))
        print(f"{name}: accuracy {np.mean(right):.1%}, loss {np.mean(losses):.3f}", flush=True)


if __name__ == "__main__":
    main()
