import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import representer as rp
from representer import AnovaClassifier, AnovaRegressor
from tests.samples import classes, loans


def truth(X):
    """A smooth effect, a step, and a pair with no main effect. The other columns are noise."""
    return np.sin(3 * X[:, 0]), 1.0 * (X[:, 1] > 0.3), 2 * X[:, 2] * X[:, 3]


def sample(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n_rows, 12))
    return X, sum(truth(X)) + 0.3 * rng.standard_normal(n_rows)


@pytest.fixture(scope="module")
def model():
    return AnovaRegressor().fit(*sample(3000))


def test_it_finds_the_true_terms_and_drops_the_useless_columns(model):
    importance = dict(zip(model.term_names_, model.term_importances_, strict=True))
    assert {name for name, size in importance.items() if size > 0.03} == {"x0", "x1", "x2 × x3"}
    assert len(importance) <= 5


def test_bands_cover_the_truth_on_average():
    """A curve's errors go together, so one fit's coverage says little."""
    X, covered = sample(2000, seed=1)[0], []
    for seed in range(0, 42, 7):
        fitted = AnovaRegressor().fit(*sample(3000, seed))
        for term, true in zip(fitted.terms_, truth(X)[:2], strict=False):
            miss = term(X) - true
            covered.append(np.abs(miss - np.median(miss)) < 2 * term.standard_error(X))
    assert np.mean(covered) > 0.9


def test_each_term_takes_its_own_shape(model):
    X, _ = sample(4000, seed=1)
    terms = dict(zip(model.term_names_, model.terms_, strict=True))
    centred = X.copy()
    centred[:, 2:4] -= sample(3000)[0][:, 2:4].mean(axis=0)  # As the pair is, on the training rows.
    for name, true in zip(["x0", "x1", "x2 × x3"], truth(centred), strict=True):
        miss = terms[name](X) - true
        miss = np.abs(miss - np.median(miss))
        assert np.median(miss) < 0.03
        assert np.median(terms[name].standard_error(X)) < 0.08
    step = terms["x1"](np.full((2, 12), [[0.24], [0.36]]))
    assert step[1] - step[0] > 0.9


def test_terms_are_centred_and_add_up_to_the_score(model):
    X, _ = sample(3000)
    values = model.term_values(X)
    assert_allclose(values.mean(axis=0), 0, atol=1e-12)
    assert_allclose(values.sum(axis=1) + model.intercept_, model.predict(X), atol=1e-12)


def test_effects_are_constant_beyond_the_training_range(model):
    X, _ = sample(50)
    assert_array_equal(model.predict(1e300 * np.sign(X)), model.predict(np.sign(X)))


@pytest.mark.parametrize("order", [1, 2, 3])
def test_order_caps_the_columns_in_a_term(order):
    X = np.random.default_rng(0).uniform(-1, 1, (1500, 4))
    y = X[:, 0] * (1 + X[:, 1] * (1 + X[:, 2])) + 0.1 * np.random.default_rng(1).standard_normal(
        1500
    )
    assert max(len(term.columns) for term in AnovaRegressor(order=order).fit(X, y).terms_) == order


def test_categories_and_gaps_are_levels_and_new_ones_get_the_average():
    rng = np.random.default_rng(0)
    job, x = rng.choice(np.array(["a", "b", "c", None]), 2000), rng.standard_normal(2000)
    x[rng.random(2000) < 0.2] = np.nan
    y = np.array([{"a": 0, "b": 3, "c": 1, None: -2}[j] for j in job]) + np.where(np.isnan(x), 5, x)
    table = pd.DataFrame({"job": job, "x": x})
    model = AnovaRegressor().fit(table, y + 0.1 * rng.standard_normal(2000))
    assert np.quantile(np.abs(model.predict(table) - y), 0.99) < 0.05
    assert_array_equal(model.predict(pl.from_pandas(table)), model.predict(table))
    assert model.term_values(pd.DataFrame({"job": ["new"], "x": [0.0]}))[0, 0] == pytest.approx(0)


@settings(max_examples=12)
@given(
    st.integers(0, 999),
    st.sampled_from([AnovaClassifier, AnovaRegressor]),
    st.sampled_from([60, 600]),
)
def test_a_monotone_column_is_monotone_for_any_other_values_and_any_range(seed, kind, n_rows):
    X, y = classes(n_rows, seed=seed)
    X[::9, 0] = np.nan
    model = kind(monotonic_cst={0: 1, 1: -1}).fit(X, y)
    score = getattr(model, "decision_function", model.predict)
    for column, sign in [(0, 1), (1, -1)]:
        for row in 3 * np.random.default_rng(seed).standard_normal((3, 3)):
            line = np.tile(row, (400, 1))
            line[:, column] = np.r_[-1e9, np.linspace(-6, 6, 398), 1e9]
            assert (sign * np.diff(score(line)) >= 0).all()


def test_a_constraint_gives_about_the_isotonic_fit():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 12, 20_000).astype(float)
    y = x / 4 + np.sin(x) + 0.3 * rng.standard_normal(len(x))
    ours = AnovaRegressor(monotonic_cst=[1]).fit(x[:, None], y).predict(x[:, None])
    assert_allclose(ours, IsotonicRegression().fit_transform(x, y), atol=0.01)


@pytest.mark.parametrize(
    ("options", "target", "message"),
    [
        ({"monotonic_cst": {"salary": 1}}, "outcome", "unknown column 'salary'"),
        ({"monotonic_cst": {"job": 1}}, "outcome", "unordered category"),
        ({"monotonic_cst": {"age": 1}, "categorical_features": ["age"]}, "outcome", "unordered"),
        ({"monotonic_cst": {"age": 2}}, "outcome", "must be 1"),
        ({"monotonic_cst": {"age": 1}}, "job", "two classes"),
    ],
)
def test_a_constraint_that_cannot_hold_is_named(options, target, message):
    table = loans(100)
    with pytest.raises(ValueError, match=message):
        AnovaClassifier(**options).fit(table.drop(columns=target), table[target])


def test_constant_and_empty_columns_and_separable_classes_fit():
    X = np.column_stack([np.arange(40.0), np.ones(40), np.full(40, np.nan)])
    model = AnovaClassifier().fit(X, X[:, 0] > 19)
    assert (model.term_names_, model.score(X, X[:, 0] > 19)) == (["x0"], 1)
    assert_allclose(
        AnovaClassifier().fit(X[:, 1:], X[:, 0] > 29).predict_proba(X[:, 1:])[:, 1], 0.25
    )


def test_several_classes_learn_and_survive_saving(tmp_path):
    X, y = classes(2500, 3)
    model = AnovaClassifier().fit(X[:1500], y[:1500])
    linear = LogisticRegression().fit(X[:1500], y[:1500])
    ours, theirs = (log_loss(y[1500:], each.predict_proba(X[1500:])) for each in (model, linear))
    assert ours < 0.9 * theirs
    assert_allclose(model.term_values(X).sum(axis=1) + model.intercept_, model.decision_function(X))
    rp.save(model, tmp_path / "m")
    assert_array_equal(rp.load(tmp_path / "m").predict_proba(X), model.predict_proba(X))


def test_a_very_wide_table_is_screened():
    X = np.random.default_rng(0).standard_normal((150, 320))
    model = AnovaRegressor(order=1).fit(
        X, 3 * X[:, 310] + np.random.default_rng(1).standard_normal(150)
    )
    assert model.term_names_[model.term_importances_.argmax()] == "x310"


@pytest.mark.parametrize(("order", "bound"), [(1, 0.096), (2, 0.100)])
def test_the_skin_of_the_orange_with_noise_columns(shared, order, bound):
    table = pd.read_parquet(shared / "book" / "orange10.parquet")
    errors = []
    for _, simulation in table.groupby("simulation"):
        train, test = (simulation[simulation.part == part] for part in ("train", "test"))
        model = AnovaClassifier(order=order).fit(train.filter(like="F"), train.y)
        errors.append(1 - model.score(test.filter(like="F"), test.y))
    assert len(errors) == 50
    assert np.mean(errors) <= bound


def test_the_anova_kernel_serves_the_svm_and_the_ivm():
    X, y = sample(1500)
    kernel = 10 * rp.kernels.Anova(rp.kernels.Radial(1), order=2)
    for kind in (rp.SupportVectorRegressor, rp.ImportVectorRegressor):
        ours, radial = (
            kind(k).fit(X[:500], y[:500]).score(X[500:], y[500:]) for k in (kernel, "rbf")
        )
        assert ours > radial


@pytest.mark.parametrize("seed", range(3))
def test_a_step_is_sharp_and_flat_on_both_sides(seed):
    (step,) = (
        term for term in AnovaRegressor().fit(*sample(3000, seed)).terms_ if term.columns == (1,)
    )
    X = np.tile(np.r_[-1:0.295:200j, 0.305:1:200j][:, None], 12)
    below, above = np.split(step(X), 2)
    assert max(np.ptp(below), np.ptp(above)) < 0.08
    assert above.mean() - below.mean() == pytest.approx(1, abs=0.04)
