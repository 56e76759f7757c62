import numpy as np
import pytest
from ftarm.evals.metrics import measure
from ftarm.evals.records import Row
from made_up_runs import FRUIT, call, draft, predictions, run_of
from pytest import approx
from sklearn.calibration import calibration_curve

pytestmark = pytest.mark.filterwarnings("error")

TRUTHS, ANSWERS = "AAAABBBCCC", "AAB-BBACAC"


def measured(made, **fields):
    (row,) = measure(run_of(made, **fields), made)
    return row


def chances(*rows):
    return [row and dict(zip("ABC", row, strict=True)) for row in rows]


def test_a_reply_without_a_label_is_wrong_and_has_its_own_column():
    row = measured(predictions(TRUTHS, ANSWERS))
    assert (row.n, row.failed, row.accuracy) == (10, 1, 0.6)
    assert row.confusion == ((2, 1, 0, 1), (1, 2, 0, 0), (1, 0, 2, 0))
    assert row.macro_f1 == approx((1 / 2 + 2 / 3 + 4 / 5) / 3)
    assert [(each.precision, each.sensitivity, each.specificity) for each in row.labels] == [
        (2 / 4, 2 / 4, 4 / 6),
        (2 / 3, 2 / 3, 6 / 7),
        (1, 2 / 3, 1),
    ]


def test_ordered_figures_rest_on_the_answers_with_a_label():
    order = measured(predictions(TRUTHS, ANSWERS)).order
    assert (order.n, order.two_or_more_off) == (9, approx(1 / 9))
    assert (order.too_low, order.too_high) == approx((2 / 9, 1 / 9))
    # Squared distances: 1 + 1 + 4 observed, and (4 * 5 + 3 * 2 + 2 * 5) / 3 by chance.
    assert order.kappa == approx(1 - 6 / 12)


def test_an_unordered_task_has_no_ordered_figures():
    assert measured(predictions(TRUTHS, ANSWERS), task=FRUIT.replace(ordered=False)).order is None


def test_absent_labels_leave_their_figures_undefined():
    row = measured(predictions("AA", "AA", probabilities=chances((0.8, 0.1, 0.1))[0]))
    assert row.macro_f1 == 1
    assert [each.sensitivity for each in row.labels] == [1, None, None]
    assert (row.labels[0].specificity, row.order.kappa, row.probabilities.auc) == (None,) * 3


def test_a_row_without_any_label_scores_zero():
    row = measured(predictions("AB", "--"))
    assert (row.failed, row.accuracy, row.macro_f1, row.order) == (2, 0, 0, None)


def test_folds_give_a_mean_and_a_sample_sd_beside_the_pooled_figure():
    row = measured(predictions("AAAABB", "AAABBA", fold=[0, 0, 0, 0, 1, 1]))
    assert row.accuracy == approx(4 / 6)
    assert (row.fold_accuracy.mean, row.fold_accuracy.sd) == approx((0.625, 0.25 / 2**0.5))
    assert row.fold_macro_f1.mean == approx((3 / 7 + 1 / 3) / 2)
    assert row.folds[1].sensitivity == {"A": None, "B": 0.5, "C": None}


@pytest.mark.parametrize("fold", [None, 0])
def test_fewer_than_two_folds_have_no_spread(fold):
    assert measured(predictions("AB", "AA", fold=fold)).fold_accuracy is None


def test_probability_figures_rest_on_the_answers_that_have_them():
    given = chances((0.8, 0.2, 0), (0.4, 0.6, 0), (0.3, 0.7, 0), (0.55, 0.45, 0), None)
    figures = measured(predictions("AABBC", "ABBAC", probabilities=given)).probabilities
    assert figures.n == 4
    assert (figures.auc, figures.label_auc) == (0.75, {"A": 0.75, "B": 0.75})
    assert (figures.roc[25], figures.roc[75]) == (0.5, 1)
    assert figures.brier == approx(2 * (0.2**2 + 0.6**2 + 0.3**2 + 0.55**2) / 4)
    assert figures.calibration_error == approx((0.2 + 0.6 + 0.3 + 0.55) / 4)


def test_the_brier_score_of_two_labels_is_on_the_same_scale():
    made = predictions("AB", "AA", probabilities={"A": 0.75, "B": 0.25})
    figures = measured(made, task=FRUIT.replace(labels=FRUIT.labels[:2])).probabilities
    assert figures.brier == approx((2 * 0.25**2 + 2 * 0.75**2) / 2)


def test_equal_confidences_share_a_bin_and_bins_weigh_by_their_photos():
    given = chances(*[(0.5, 0.3, 0.2)] * 8, *[(0.9, 0.1, 0)] * 2)
    figures = measured(predictions("AAAABBBBAB", "A" * 10, probabilities=given)).probabilities
    assert [each.n for each in figures.reliability] == [8, 2]
    assert figures.calibration_error == approx(0.2 * 0.4)


def test_reliability_has_scikit_learns_ten_bins_of_equal_mass():
    random = np.random.default_rng(0)
    confidence = random.uniform(0.7, 1, 100)
    right = random.random(100) < confidence
    given = chances(*[(p, 1 - p, 0) for p in confidence])
    made = predictions(np.where(right, "A", "B"), "A" * 100, probabilities=given)
    bins = measured(made).probabilities.reliability
    accuracies, confidences = calibration_curve(right, confidence, n_bins=10, strategy="quantile")
    assert [each.n for each in bins] == [10] * 10
    assert [each.accuracy for each in bins] == approx(accuracies)
    assert [each.confidence for each in bins] == approx(confidences)


def test_each_round_counts_what_it_fixed_broke_and_cost():
    first = (call("classifier", 100), call("rationale", 100))
    revision = (call("critic", 1), call("classifier", 2), call("rationale", 4))
    traces = [
        ((draft("A", True),), (*first, call("critic", 1))),
        ((draft("B", None),), (*first, call("critic", 1))),
        ((draft("B", False), draft("A", True)), (*first, *revision, call("critic", 10))),
        ((draft("C", False), draft("A", False), draft("B")), (*first, *revision, *revision)),
        ((draft("A", False), draft(None)), (*first, *revision[:2])),
    ]
    rounds, calls = map(list, zip(*traces, strict=True))
    one, two = measured(predictions("AAAAA", "ABAB-", rounds=rounds, calls=calls)).reflection
    assert (one.accepted, one.rejected, one.failed, one.fixed, one.broke) == (1, 3, 1, 2, 1)
    assert (two.accepted, two.rejected, two.failed, two.fixed, two.broke) == (1, 1, 0, 0, 1)
    assert (one.accuracy_before, one.accuracy_after, two.accuracy_after) == (0.4, 0.6, 0.4)
    assert (one.seconds, two.seconds, two.tokens) == (19, 17, 48)


def test_cost_counts_the_encoding_of_a_photo_once():
    calls = [(call("classifier", 1, 5), call("rationale", 2, 5)), (call("classifier", 1, 3),)]
    row = measured(predictions("AB", "AB", calls=calls))
    assert (row.seconds_per_photo, row.input_tokens_per_photo) == (6, 15)
    assert (row.output_tokens_per_photo, row.reflection) == (3, ())


def test_photos_without_a_reply_are_missing_and_not_scored():
    made = predictions("AB", "AB")
    rows = [Row(mode=mode, backbone="tiny", planned=5) for mode in ("zero-shot", "cot")]
    partial, empty = measure(run_of([], *rows), made)
    assert (partial.n, partial.missing, partial.accuracy) == (2, 3, 1)
    assert (empty.n, empty.missing, empty.accuracy) == (0, 5, None)


def test_photos_seen_in_training_are_counted_and_the_rest_scored_apart():
    row = measured(predictions("AABB", "AABA", seen_in_training=[True, True, False, False]))
    assert (row.accuracy, row.seen_in_training, row.unseen.accuracy) == (0.75, 2, 0.5)


def test_figures_are_split_by_a_column_without_losing_blanks():
    columns = [{"farm": "north"}, {"farm": "north"}, {"farm": "south"}, {}]
    row = measured(predictions("AABB", "ABBA", columns=columns), by=("farm",))
    assert [(each.value, each.n, each.accuracy) for each in row.splits] == [
        ("", 1, 0),
        ("north", 2, 0.5),
        ("south", 1, 1),
    ]


def test_the_seed_decides_the_intervals():
    made = predictions(TRUTHS * 5, ANSWERS * 5)
    one, again, other = (measured(made, seed=seed).macro_f1_interval for seed in (1, 1, 2))
    assert one == again != other


def test_rows_are_compared_on_their_common_photos_and_corrected():
    good = predictions("A" * 8, "AAAAAABB", mode="good")
    bad = predictions("A" * 6, "B" * 6, mode="bad")[::-1]
    made = good + bad + predictions("A" * 8, "AAAAAABB", mode="same")
    first, second, _ = measure(run_of(made), made)
    lead, tie = first.comparisons
    assert (lead.mode, lead.n, lead.difference) == ("bad", 6, 1)
    assert (lead.p, lead.p_holm) == approx((2 / 2**6, 3 * 2 / 2**6))
    assert (tie.n, tie.difference, tie.p) == (8, 0, 1)
    assert second.comparisons[0].difference == -1


def test_a_comparison_counts_each_group_once():
    groups = list("xxxyyy")
    made = predictions("A" * 6, "A" * 6, mode="good", group=groups)
    made += predictions("A" * 6, "B" * 6, mode="bad", group=groups)
    assert measure(run_of(made), made)[0].comparisons[0].p == approx(2 / 2**2)


def test_a_photo_that_changed_under_its_name_is_not_a_common_photo():
    made = predictions("A", "A", mode="new") + predictions("A", "B", mode="old", digest="other")
    assert measure(run_of(made), made)[0].comparisons == ()
