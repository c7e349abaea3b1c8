import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import representer as rp
from representer.losses import Deviance, Multinomial
from representer.rows import MemoryRows
from representer.solvers import refine
from representer.solvers.basis import Basis
from representer.solvers.greedy import Growth
from representer.solvers.lbfgs import constant_fit
from representer.solvers.watch import Deadline
from tests.samples import classes, radial


@pytest.mark.parametrize("what", ["points", "scale", "full"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_gradient_is_that_of_the_objective_with_its_weights_refitted(
    what, n_classes, monkeypatch
):
    monkeypatch.setattr(refine, "_INNER_TOL", 1e-15)
    X, y = classes(150, n_classes)
    loss, targets = (Deviance(), 2 * y - 1) if n_classes == 2 else (Multinomial(3), y)
    rows, growth = MemoryRows(X, targets, np.ones(150)), Growth(6, None, 0, Deadline())
    state = growth.add(
        constant_fit(rows, loss, 0.3, Basis.empty(rows, rp.kernels.Radial(0.4), 6)), 6
    )
    shape = refine._Shape.of(state, what)
    nudge, direction = 0.1 * np.random.default_rng(0).standard_normal((2, len(shape.start)))
    ahead, here, behind = (
        shape.fitted(state, shape.start + nudge + step * direction, growth)
        for step in (1e-3, 0, -1e-3)
    )
    slope = (ahead.objective - behind.objective) / 2e-3
    assert shape.gradient(here) @ direction == pytest.approx(slope, rel=1e-3)


@pytest.mark.parametrize("what", ["points", True, "full"])
def test_refined_points_do_the_work_of_twice_as_many_and_survive_saving(what, tmp_path):
    X, y = classes(9000, n_columns=5)
    options = {"gamma": 0.3, "lam": 0.05, "stop": None}
    refined = rp.ImportVectorClassifier(max_points=20, refine=what, **options).fit(
        X[:5000], y[:5000]
    )
    plain = rp.ImportVectorClassifier(max_points=40, **options).fit(X[:5000], y[:5000])
    ours, theirs = (log_loss(y[5000:], model.predict_proba(X[5000:])) for model in (refined, plain))
    assert ours < theirs
    assert refined.n_points_ == 20
    rp.save(refined, tmp_path / "m")
    assert_array_equal(rp.load(tmp_path / "m").predict_proba(X), refined.predict_proba(X))


def test_the_learnt_scale_ignores_columns_of_noise_and_gives_the_scores():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1500, 6))
    y = np.sin(2 * X[:, 0]) * X[:, 1] + 0.1 * rng.standard_normal(1500)
    model = rp.ImportVectorRegressor(gamma=0.2, lam=0.01, max_points=25, refine=True).fit(X, y)
    f = model.expansion_
    scale = f.kernel.matrix
    assert scale[2:].max() < scale[:2].min() / 3
    assert_allclose(
        model.predict(X), radial(X * scale, f.points * scale, 0.2) @ f.coef + f.intercept, atol=1e-7
    )


@pytest.mark.parametrize(
    ("options", "message"), [({"kernel": "poly"}, "radial"), ({"stop": "gap"}, "one of them")]
)
def test_what_cannot_be_refined_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        rp.ImportVectorClassifier(refine=True, **options).fit(*classes(50))
