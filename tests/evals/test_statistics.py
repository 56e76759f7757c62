from itertools import product

import numpy as np
import pytest
from ftarm.evals.scores import score
from ftarm.evals.statistics import holm, sign_flip_p
from hypothesis import given
from hypothesis import strategies as st
from made_up_runs import FRUIT, predictions
from scipy.stats import binomtest, bootstrap
from sklearn.metrics import accuracy_score, f1_score


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=8))
def test_the_sign_flip_test_equals_trying_every_flip(differences):
    sums = np.array(list(product((1, -1), repeat=len(differences)))) @ differences
    expected = np.mean(np.abs(sums) >= abs(sum(differences)))
    assert sign_flip_p(np.array(differences)) == pytest.approx(expected)


def test_with_one_photo_a_group_the_test_is_mcnemars():
    differences = np.array([1] * 1200 + [-1] * 900 + [0] * 5000)
    assert sign_flip_p(differences) == pytest.approx(binomtest(1200, 2100).pvalue, rel=1e-6, abs=0)


def test_holm_steps_down_keeps_the_order_and_stops_at_one():
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])
    assert holm([0.7, 0.6]) == [1, 1]
    assert holm([]) == []


@given(st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from("ABC-")), min_size=1))
def test_accuracy_and_macro_f1_equal_scikit_learns(pairs):
    truths, answers = zip(*pairs, strict=True)
    scored = score(predictions(truths, answers), FRUIT, seed=0)
    present = sorted({*truths, *answers} - {"-"})
    assert scored.accuracy == pytest.approx(accuracy_score(truths, answers))
    assert scored.macro_f1 == pytest.approx(
        f1_score(truths, answers, labels=present, average="macro")
    )


def test_intervals_agree_with_scipys_bootstrap_over_groups(monkeypatch):
    monkeypatch.setattr("ftarm.evals.statistics.RESAMPLES", 40_000)
    random = np.random.default_rng(0)
    sizes = random.integers(1, 8, 80)
    right = random.binomial(sizes, random.beta(0.6, 0.3, 80))
    answers = "".join("A" * r + "B" * (size - r) for size, r in zip(sizes, right, strict=True))
    groups = np.repeat(np.arange(80), sizes).astype(str).tolist()
    expected = bootstrap(
        (right, sizes),
        lambda right, sizes, axis: right.sum(axis) / sizes.sum(axis),
        paired=True,
        method="percentile",
        n_resamples=40_000,
        rng=0,
    ).confidence_interval
    scored = score(predictions("A" * len(answers), answers, group=groups), FRUIT, seed=0)
    assert scored.accuracy_interval == pytest.approx(tuple(expected), abs=0.003)
    assert scored.macro_f1_interval[0] < scored.macro_f1 < scored.macro_f1_interval[1]


def test_copies_of_a_photo_do_not_narrow_an_interval():
    once = predictions("ABC" * 6, "ABCABA" * 3)
    assert score(once * 10, FRUIT, 0).accuracy_interval == score(once, FRUIT, 0).accuracy_interval


def test_a_single_group_has_no_interval():
    scored = score(predictions("AB", "AA", group="one"), FRUIT, 0)
    assert (scored.accuracy, scored.accuracy_interval) == (0.5, None)
