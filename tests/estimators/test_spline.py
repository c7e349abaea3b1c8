"""Smoothing splines, against SciPy and against the textbook's dense formulas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator, make_smoothing_spline
from scipy.linalg import null_space
from scipy.special import expit

import representer as rp


def curve(n=60, seed=0):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 6, n))
    return x[:, None], np.sin(2 * x) + 0.3 * rng.standard_normal(n)


def targets(loss, n=150):
    X, y = curve(n)
    rng, f = np.random.default_rng(1), 2 * np.sin(2 * X[:, 0])
    drawn = {"squared": y, "deviance": rng.random(n) < expit(f), "poisson": rng.poisson(np.exp(f))}
    return X, drawn[loss]


def smoother_matrix(X, lam, weight=None):
    return make_smoothing_spline(X[:, 0], np.eye(len(X)), weight, lam)(X[:, 0])


@pytest.mark.parametrize("lam", [0.01, 10.0, 1e4, "gcv", "reml"])
def test_the_cubic_spline_equals_scipys_on_mcycle(shared, lam):
    table = pd.read_csv(shared / "book" / "mcycle.csv")
    model = rp.SmoothingSpline(lam=lam).fit(table[["times"]].to_numpy(), table.accel)
    tied = table.groupby("times").accel
    theirs = make_smoothing_spline(tied.mean().index, tied.mean(), tied.size(), model.lam_)
    grid = np.linspace(table.times.min(), table.times.max(), 500)
    assert_allclose(model.predict(grid[:, None]), theirs(grid), rtol=0, atol=1e-6)


def test_the_thin_plate_spline_equals_scipys_on_rainfall(shared):
    table = pd.read_csv(shared / "book" / "rainfall.csv")
    X, y = table[["longitude", "latitude"]].to_numpy(), table.precip.to_numpy()
    model = rp.SmoothingSpline().fit(X, y)
    theirs = RBFInterpolator(X, y, smoothing=model.lam_)
    assert model.n_points_ == len(X)
    assert_allclose(model.predict(X + 0.3), theirs(X + 0.3), rtol=0, atol=1e-6 * y.std())


def test_the_cubic_spline_follows_its_tangent_however_far_outside():
    X, y = curve()
    model, theirs = (
        rp.SmoothingSpline(lam=0.1).fit(X, y),
        make_smoothing_spline(X[:, 0], y, lam=0.1),
    )
    for end, sign in ((X[0, 0], -1), (X[-1, 0], 1)):
        steps = sign * np.logspace(-1, 9, 11)
        line = theirs(end) + steps * theirs(end, 1)
        assert_allclose(model.predict(end + steps[:, None]), line, rtol=1e-7)


@pytest.mark.parametrize("rule", ["gcv", "reml"])
def test_lam_minimises_its_criterion(rule):
    X, y = curve()
    contrasts = null_space(np.column_stack([np.ones(len(X)), X]).T)

    def criterion(lam):
        if rule == "gcv":
            rest = np.eye(len(y)) - smoother_matrix(X, lam)
            return np.sum((rest @ y) ** 2) / np.trace(rest) ** 2
        V = contrasts.T @ (np.abs(X - X.T) ** 3 / 12 / lam + np.eye(len(y))) @ contrasts
        z = contrasts.T @ y
        return len(z) * np.log(z @ np.linalg.solve(V, z)) + np.linalg.slogdet(V)[1]

    lam = rp.SmoothingSpline(lam=rule).fit(X, y).lam_
    assert criterion(lam) < min(criterion(lam * factor) for factor in (0.01, 0.99, 1.01, 100))


def test_df_objective_and_standard_errors_are_those_of_the_smoother_matrix():
    X, y = curve()
    model = rp.SmoothingSpline(df=9, lam=1.0).fit(X, y)
    S = smoother_matrix(X, model.lam_)
    mean, error = model.predict(X, return_std=True)
    squares = np.sum((y - mean) ** 2)
    assert_allclose([model.df_, np.trace(S)], 9)
    assert_allclose(error**2, np.diag(S) * squares / (len(y) - 9), rtol=1e-6)
    assert_allclose(model.objective_, squares + model.lam_ * model.expansion_.squared_norm())
    assert_allclose(model.expansion_.rescaled(3, 1)(X), 3 * mean + 1, atol=1e-9)


@pytest.mark.parametrize("loss", ["deviance", "poisson"])
@pytest.mark.parametrize("options", [{}, {"lam": "gcv"}, {"lam": 0.1}, {"df": 7}], ids=str)
def test_a_likelihood_fit_is_the_smooth_of_its_own_working_target(loss, options):
    X, y = targets(loss)
    model = rp.SmoothingSpline(loss=loss, **options).fit(X, y)
    f = model.expansion_(X)
    mean = expit(f) if loss == "deviance" else np.exp(f)
    variance = mean * (1 - mean) if loss == "deviance" else mean
    S = smoother_matrix(X, 2 * model.lam_, variance)
    assert_allclose(S @ (f + (y - mean) / variance), f, atol=1e-4)
    assert_allclose(model.standard_error(X) ** 2, np.diag(S) / variance, rtol=1e-3)
    assert 5 < model.df_ < 20


def test_three_classes_are_each_fitted_against_the_rest():
    X, y = curve(120)
    labels = np.array(["c", "a", "b"])[np.digitize(y, [-0.4, 0.4])]
    model = rp.SmoothingSpline(loss="deviance").fit(X, labels)
    for k, name in enumerate(model.classes_):
        alone = rp.SmoothingSpline(loss="deviance", lam=model.lam_).fit(X, labels == name)
        assert_allclose(model.decision_function(X)[:, k], alone.decision_function(X), atol=1e-5)
        assert_allclose(model.standard_error(X)[:, k], alone.standard_error(X), rtol=1e-4)


@pytest.mark.parametrize("boundary", [lambda X: X[:, 0], lambda X: (X**2).sum(axis=1) - 1.4])
@pytest.mark.filterwarnings("error")
def test_separable_classes_converge(boundary):
    X = np.random.default_rng(0).standard_normal((150, 2))
    assert rp.SmoothingSpline(loss="deviance").fit(X, y := boundary(X) > 0).score(X, y) > 0.98


@pytest.mark.parametrize("loss", ["squared", "deviance", "poisson"])
def test_import_points_come_close_to_the_exact_fit(loss):
    X, y = targets(loss, 300)
    few, exact = (rp.SmoothingSpline(loss=loss, max_points=m).fit(X, y) for m in (40, None))
    assert few.n_points_ <= 40
    assert_array_equal(few.expansion_.points, X[few.support_])
    assert (np.abs(few.expansion_(X) - exact.expansion_(X)) < 0.2 * exact.standard_error(X)).all()


def test_many_rows_get_as_many_points_as_the_curve_needs():
    rng = np.random.default_rng(0)
    X = rng.random((6000, 1))
    truth = np.sin(150 * X[:, 0])
    model = rp.SmoothingSpline().fit(X, truth + 0.3 * rng.standard_normal(len(X)))
    assert model.n_points_ <= 1024
    assert np.std(model.predict(X) - truth) < 0.06


@pytest.mark.parametrize("width", [1, 2])
def test_timestamps_and_a_large_mean_keep_their_digits(width):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 1000, (80, width)).astype(float)
    y = np.sin(X[:, 0] / 100) + 0.1 * rng.standard_normal(80)
    near, far = rp.SmoothingSpline().fit(X, y), rp.SmoothingSpline().fit(X + 1.7e9, y + 1e8)
    assert_allclose(far.predict(X + 1.7e9) - 1e8, near.predict(X), atol=1e-5)


@pytest.mark.parametrize("slope", [0.0, 0.75], ids=["a constant column", "collinear"])
def test_sites_on_a_line_give_the_thin_plate_spline_along_it(slope):
    t, y = curve()
    X, along = np.hstack([t, 0.1 + slope * t]), t * np.hypot(1, slope)
    theirs = RBFInterpolator(along, y, smoothing=0.5)(along)
    assert_allclose(rp.SmoothingSpline(lam=0.5).fit(X, y).predict(X), theirs, atol=1e-8)


@pytest.mark.parametrize("shape", [(1, 1), (2, 1), (2, 2), (4, 9)])
def test_rows_too_few_for_the_linear_part_are_interpolated(shape):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
    model = rp.SmoothingSpline().fit(X, y)
    assert_allclose(model.predict(X), y)
    with pytest.raises(ValueError, match="passes through every row"):
        model.standard_error(X)


@pytest.mark.parametrize("lam", ["reml", "gcv"])
def test_a_constant_column_or_target_gives_the_mean(lam):
    X, y = curve()
    assert_allclose(rp.SmoothingSpline(lam=lam).fit(0 * X + 0.1, y).predict(X), y.mean())
    assert_allclose(rp.SmoothingSpline(lam=lam).fit(X, 0 * y + 3).predict(X), 3)


@pytest.mark.parametrize(
    ("options", "scale", "cause"),
    [
        ({"df": 1}, 1, "linear part takes 2"),
        ({"df": 99}, 1, "at most 60"),
        ({"class_weight": "balanced"}, 1, "needs loss"),
        ({"loss": "poisson"}, 1, "zero or more"),
        ({}, 1e120, "too far apart"),
    ],
)
def test_a_refusal_names_its_cause(options, scale, cause):
    X, y = curve()
    with pytest.raises(ValueError, match=cause):
        rp.SmoothingSpline(**options).fit(scale * X, y)


def test_an_outlier_that_hides_the_other_rows_is_reported():
    X, y = curve()
    X[0] = 1e7
    with pytest.warns(UserWarning, match="unevenly spaced"):
        rp.SmoothingSpline().fit(X, y)


def test_no_time_still_gives_a_model_that_says_so():
    X, y = targets("deviance")
    model = rp.SmoothingSpline(loss="deviance", max_points=30, max_time=0).fit(X, y)
    assert model.timed_out_
    assert np.isfinite(model.predict_proba(X)).all()


@pytest.mark.parametrize(("loss", "width"), [("squared", 1), ("deviance", 2), ("poisson", 1)])
def test_a_saved_spline_keeps_its_scores_and_errors(tmp_path, loss, width):
    X, y = targets(loss, 60)
    X = np.hstack([X, np.cos(X)])[:, :width]
    rp.save(model := rp.SmoothingSpline(loss=loss).fit(X, y), tmp_path / "spline.model")
    loaded = rp.load(tmp_path / "spline.model")
    assert_array_equal(loaded.predict(2 * X), model.predict(2 * X))
    assert_array_equal(loaded.standard_error(2 * X), model.standard_error(2 * X))
