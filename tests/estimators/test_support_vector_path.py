import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from representer import SupportVectorClassifier, SupportVectorPath, save
from tests.samples import classes

KERNELS = [{"kernel": "linear"}, {"gamma": 0.5}, {"kernel": "poly", "degree": 2, "gamma": 1}]


@settings(max_examples=60)
@given(st.integers(0, 9999), st.sampled_from(KERNELS), st.booleans(), st.booleans())
def test_the_path_equals_a_fresh_fit_also_with_ties_and_duplicates(seed, options, tied, weighted):
    X, y = classes(70, n_columns=2, seed=seed)
    rng = np.random.default_rng(seed)
    X, weight = X.round() if tied else X, rng.integers(1, 4, 70) if weighted else None
    path = SupportVectorPath(**options).fit(X, y, weight)
    for lam in [50, 0.005, *10 ** rng.uniform(-2.3, 1.69, 3), rng.choice(path.lam_)]:
        ours = path.at(lam)
        fresh = SupportVectorClassifier(lam=lam, tol=1e-10, **options).fit(X, y, weight)
        assert ours.objective_ == pytest.approx(fresh.objective_, rel=1e-7)
        assert_allclose(*(m.decision_function(X) - m.intercept_ for m in (ours, fresh)), atol=1e-5)


def test_it_is_linear_between_breakpoints_and_takes_the_midpoint_intercept(mixture):
    X, y = mixture.X, mixture.y
    path = SupportVectorPath(gamma=1).fit(X, y)
    assert path.at(0.25).n_points_ == 107

    def scaled(lam):
        model = path.at(lam)
        return lam * (model.decision_function(X) - model.intercept_)

    for high, low in zip(path.lam_[:-1:25], path.lam_[1::25], strict=False):
        assert_allclose(scaled((high + low) / 2), (scaled(high) + scaled(low)) / 2, atol=1e-8)
    flat, fresh = path.at(50), SupportVectorClassifier(gamma=1, lam=50, tol=1e-10).fit(X, y)
    assert len(flat.on_margin_) == 0
    assert_allclose(flat.intercept_, fresh.intercept_, atol=1e-9)


def test_what_the_path_cannot_do_is_named():
    with pytest.raises(ValueError, match="two classes"):
        SupportVectorPath().fit(*classes(50, 3))
    with pytest.raises(ValueError, match="10,000 distinct rows"):
        SupportVectorPath().fit(*classes(10_001))
    with pytest.raises(ValueError, match="off the path"):
        SupportVectorPath().fit(*classes(50)).at(1000)


def test_saving_the_path_points_to_its_models(tmp_path):
    with pytest.raises(ValueError, match="Save a model that it gives"):
        save(SupportVectorPath().fit(*classes(50)), tmp_path / "m")
