import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from representer import ImportVectorClassifier, KernelLogisticRegression
from tests.samples import classes, logistic_on_features, radial


def test_the_talks_21_points_come_close_to_the_full_fit(mixture):
    model = ImportVectorClassifier(gamma=1, lam=0.1, step=1, stop=None, max_points=21)
    model.fit(mixture.X, mixture.y)
    assert model.n_points_ == 21
    assert 83.75478 < model.objective_ < 1.02 * 83.75478
    assert mixture.test_error(model) <= 0.225


@pytest.mark.parametrize("step", [None, 1])
def test_with_every_row_offered_it_is_the_full_fit(mixture, step):
    full = KernelLogisticRegression(gamma=1, lam=0.1).fit(mixture.X, mixture.y)
    model = ImportVectorClassifier(gamma=1, lam=0.1, step=step, stop=None).fit(mixture.X, mixture.y)
    assert_allclose(model.predict_proba(mixture.grid), full.predict_proba(mixture.grid), atol=1e-5)


@pytest.mark.parametrize("reference", [None, 2])
@pytest.mark.parametrize("kernel", ["rbf", "matern", "poly", "linear"])
def test_with_every_row_offered_it_is_the_full_fit_for_many_classes(kernel, reference):
    X, y = classes(150, 4)
    shared = {"kernel": kernel, "lam": 0.1, "coef0": 1, "reference": reference}
    full = KernelLogisticRegression(**shared).fit(X, y)
    model = ImportVectorClassifier(stop=None, **shared).fit(X, y)
    assert_allclose(model.predict_proba(X), full.predict_proba(X), atol=1e-5)


def test_the_talks_rule_takes_the_best_newton_step_among_all_rows():
    X, y = classes(80)
    options = {"gamma": 1, "lam": 0.1, "step": 1, "stop": None}
    five, six = (ImportVectorClassifier(max_points=m, **options).fit(X, y) for m in (5, 6))
    K, p = radial(X, X, 1), five.predict_proba(X)[:, 1]

    def newton_gain(row):
        points = [*five.support_, row]
        A, penalty = np.column_stack([np.ones(80), K[:, points]]), np.zeros((7, 7))
        penalty[1:, 1:] = 0.2 * K[np.ix_(points, points)]
        gradient = A.T @ (p - y) + penalty @ np.r_[0, five.expansion_.coef, 0]
        return gradient @ np.linalg.solve((A.T * p * (1 - p)) @ A + penalty, gradient)

    best = max(set(range(80)) - set(five.support_), key=newton_gain)
    assert six.support_.tolist() == [*five.support_, best]


@pytest.mark.parametrize(("n_rows", "n_classes"), [(300, 2), (6000, 2), (6000, 3)])
def test_the_objective_is_that_of_the_expansion_and_its_weights_are_optimal(n_rows, n_classes):
    X, y = classes(n_rows, n_classes)
    model = ImportVectorClassifier(gamma=0.5, lam=0.1, max_points=40).fit(X, y)
    f = model.expansion_
    assert_array_equal(f.points, X[model.support_])
    K = radial(f.points, f.points, 0.5)
    objective = log_loss(y, model.predict_proba(X), normalize=False) + 0.1 * np.vdot(
        f.coef, K @ f.coef
    )
    assert model.objective_ == pytest.approx(objective, rel=1e-9)
    if n_rows < 1000:
        cross = radial(X, f.points, 0.5)
        _, best = logistic_on_features(cross @ np.linalg.solve(K, cross.T), y, 0.1)
        assert model.objective_ == pytest.approx(best, rel=1e-8)


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(2, 3), st.integers(1, 40), st.sampled_from([0.003, 0.1, 3]))
def test_the_certificate_is_never_below_the_true_gap_nor_far_above(seed, n_classes, m, lam):
    X, y = classes(120, n_classes, seed=seed)
    model = ImportVectorClassifier(gamma=1, lam=lam, max_points=m, stop=None).fit(X, y)
    gap = model.objective_ - KernelLogisticRegression(gamma=1, lam=lam).fit(X, y).objective_
    assert gap <= model.certify(X, y) <= (2 if lam > 0.01 else 50) * gap
    assert (np.diff(model.path_["objective"]) <= 0).all()


def test_the_certificate_holds_where_it_must_iterate():
    X, y = classes(2500)
    options = {"gamma": 1, "lam": 0.05, "class_weight": "balanced"}
    model = ImportVectorClassifier(max_points=60, **options).fit(X, y)
    gap = model.objective_ - KernelLogisticRegression(**options).fit(X, y).objective_
    assert gap <= model.certify(X, y) <= 2 * gap


@pytest.mark.parametrize(
    ("n_rows", "step", "tol"), [(200, 1, 0.01), (200, None, 1e-4), (2200, None, 0.01)]
)
def test_stopping_on_the_gap_is_within_tol_of_the_full_fit(n_rows, step, tol):
    X, y = classes(n_rows, n_columns=2)
    best = KernelLogisticRegression(gamma=1, lam=0.1).fit(X, y).objective_
    model = ImportVectorClassifier(gamma=1, lam=0.1, step=step, stop="gap", tol=tol).fit(X, y)
    assert best <= model.objective_ < best * (1 + tol)
    assert model.path_["objective"][-2] > best * (1 + tol)


def test_a_gap_that_max_points_puts_out_of_reach_is_a_warning():
    with pytest.warns(ConvergenceWarning, match="Raise max_points"):
        ImportVectorClassifier(lam=0.1, stop="gap", max_points=3).fit(*classes(100))


def test_stopping_on_decrease_ends_at_the_first_small_one():
    model = ImportVectorClassifier(lam=0.1, step=1, stop="decrease", tol=0.002).fit(*classes(200))
    objective = model.path_["objective"]
    decrease = -np.diff(objective) / objective[1:]
    assert decrease[-1] < 0.002 <= decrease[:-1].min()


def test_the_path_has_nested_sets_and_keeps_its_best_stage():
    X, y = classes(3000)
    model = ImportVectorClassifier().fit(X[:2000], y[:2000], X_val=X[2000:], y_val=y[2000:])
    path = model.path_
    cost = 1000 * path["validation_loss"] - 2 * np.log10(path["lam"])
    (best,) = np.flatnonzero((path["lam"] == model.lam_) & (path["n_points"] == model.n_points_))
    assert (np.diff(path["lam"]) <= 0).all()
    assert path["lam"][0] > 100 * path["lam"][-1]
    for smaller, larger in zip(path["support"], path["support"][1:], strict=False):
        assert_array_equal(larger[: len(smaller)], smaller)
    assert cost[best] == cost[: best + 1].min() < cost.min() * (1 + model.tol)
    held_out = log_loss(y[2000:], model.predict_proba(X[2000:]))
    assert held_out == pytest.approx(path["validation_loss"][best], rel=0.01)


def test_the_default_finds_a_pattern_that_needs_a_small_lam():
    X = np.random.default_rng(0).uniform(0, 4, (4000, 2))
    y = np.floor(X).sum(axis=1) % 2
    assert ImportVectorClassifier().fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.88


def test_a_table_of_a_few_much_repeated_rows_is_learnt():
    X = np.repeat([[0.0, 0], [0, 1], [1, 0], [1, 1]], 100, axis=0)
    assert ImportVectorClassifier().fit(X, X[:, 0] != X[:, 1]).score(X, X[:, 0] != X[:, 1]) == 1


def test_threads_do_not_change_the_model_but_the_seed_does():
    X, y = classes(9000)
    one, two, other = (
        ImportVectorClassifier(lam=0.1, n_jobs=n_jobs, random_state=seed).fit(X, y).predict_proba(X)
        for n_jobs, seed in [(1, 0), (2, 0), (2, 1)]
    )
    assert_array_equal(one, two)
    assert not np.array_equal(one, other)


def test_memory_grows_with_rows_times_points():
    X, y = classes(100_000)
    model = ImportVectorClassifier(lam=0.1, max_points=100, stop=None).fit(X[:3000], y[:3000])
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * (100_000 * 100 * 4)


def test_a_few_separable_rows_do_not_make_the_model_certain():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 3))
    y = X[:, 0] + X[:, 1] + 0.5 * rng.standard_normal(3000) > 0
    fits = (ImportVectorClassifier().fit(X[i : i + 30], y[i : i + 30]) for i in range(0, 480, 30))
    assert max(log_loss(y[500:], model.predict_proba(X[500:])) for model in fits) < np.log(2)
