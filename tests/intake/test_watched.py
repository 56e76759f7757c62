from ftarm.intake import add_watched, make_folds, read_set
from intake_sets import flipped, save
from staged_sets import staged_picture


def test_watched_photos_move_no_labelled_one_and_never_face_their_twins(staged, task):
    for seed in range(8):
        save(staged / "Unstageable" / f"{seed}.png", seed)
        save(staged / "Unstageable" / f"{seed}-twin.png", flipped(seed))
    save(staged / "DTI" / "of-a-stage.png", staged_picture(1, 0).rotate(90))
    samples = read_set(staged, task.with_categories())
    before = make_folds([one for one in samples if one.label in task.label_names], 3)
    after = add_watched(before, samples, twins=True)
    assert sorted(one.name for split in after.splits for one in split.held_out) == sorted(
        one.name for one in samples
    )
    for old, new in zip(before.splits, after.splits, strict=True):
        assert new.training[: len(old.training)] == old.training
        held = {one.name for one in new.held_out}
        assert ("DTI/of-a-stage.png" in held) == ("1/0.png" in held)
        assert not {one.group for one in new.training} & {one.group for one in new.held_out}
        for seed in range(8):
            assert (f"Unstageable/{seed}.png" in held) == (f"Unstageable/{seed}-twin.png" in held)
