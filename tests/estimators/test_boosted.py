import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import representer as rp
from tests.samples import classes

Boosted = rp.BoostedClassifier
BUILT_IN = [
    Boosted(20, weak_learner=learner, algorithm=algorithm, loss=loss)
    for learner, algorithm in [("stump", "real"), ("stump", "discrete"), ("kernel", "real")]
    for loss in ("exponential", "deviance")
]
BORROWED = [
    Boosted(8, weak_learner=DecisionTreeClassifier(max_depth=2)),
    Boosted(8, weak_learner=DecisionTreeClassifier(max_depth=2), loss="deviance"),
    Boosted(8, weak_learner=RidgeClassifier(1e-3)),
    Boosted(4, weak_learner=KNeighborsClassifier(15)),
]
every_built_in = pytest.mark.parametrize("model", BUILT_IN, ids=repr)
two_and_three = pytest.mark.parametrize("n_classes", [2, 3])


def spheres(n_rows, seed=0):
    X = np.random.default_rng(seed).standard_normal((n_rows, 10))
    return X, (X**2).sum(axis=1) > 9.34


def test_real_stumps_learn_the_nested_spheres():
    errors = [
        1 - Boosted(400).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
        for X, y in (spheres(12_000, seed) for seed in range(5))
    ]
    assert np.mean(errors) <= 0.065


def test_the_smallest_margin_grows_after_the_training_error_is_gone():
    X, y = spheres(2000)
    smallest = np.array([m.min() for m in Boosted(1000).fit(X, y).staged_margins(X, y)])
    assert smallest[999] > smallest[smallest > 0][0]


@two_and_three
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ExtraTreeClassifier])
def test_discrete_adaboost_is_scikit_learns_stage_by_stage(n_classes, kind):
    X, y = classes(300, n_classes)
    weight, tree = np.random.default_rng(0).uniform(0.5, 2, len(y)), kind(max_depth=2)
    shared = {"learning_rate": 0.7, "random_state": 3}
    ours = Boosted(30, weak_learner=tree, algorithm="discrete", **shared).fit(X, y, weight)
    theirs = AdaBoostClassifier(tree, n_estimators=30, **shared).fit(X, y, weight)
    n = len(theirs.estimators_)
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_[:n], rtol=1e-8)
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_[:n], rtol=1e-8)
    assert_array_equal(list(ours.staged_predict(X)), list(theirs.staged_predict(X)))


@pytest.mark.parametrize("algorithm", ["real", "discrete"])
def test_each_stump_is_the_best_that_an_exhaustive_search_finds(algorithm):
    X, y = classes(150)
    X = np.column_stack([X, X[:, 0] > 0.3, np.maximum(X[:, 1], 0).round(1)])
    model = Boosted(15, algorithm=algorithm).fit(X, y)

    def cost(above, weight):
        sides = np.bincount(2 * above + y, weight, 4).reshape(2, 2)
        return (np.sqrt(sides.prod(axis=1)) if algorithm == "real" else sides.min(axis=1)).sum()

    for j, f in zip(range(1, 15), model.staged_decision_function(X), strict=False):
        weight = np.exp(-(2 * y - 1) * f)
        chosen = X[:, model.function_.column[j]] > model.function_.threshold[j]
        best = min(cost(x > value, weight) for x in X.T for value in np.unique(x)[:-1])
        assert cost(chosen, weight) == pytest.approx(best)
        assert model.path_["training_loss"][j - 1] == pytest.approx(weight.mean())


@two_and_three
@pytest.mark.parametrize("model", BUILT_IN + BORROWED, ids=repr)
def test_the_last_stage_is_the_model_and_it_has_learnt(model, n_classes):
    X, y = classes(200, n_classes)
    y = np.array(["c", "a", "b"])[y]
    model = clone(model).set_params(early_stopping=False).fit(X, y, X_val=X, y_val=y)
    assert_allclose(list(model.staged_predict_proba(X))[-1], model.predict_proba(X), atol=1e-9)
    margins = model.margins(X, y)
    assert_allclose(list(model.staged_margins(X, y))[-1], margins, atol=1e-9)
    assert np.abs(margins).max() <= 1 + 1e-9
    assert_array_equal(margins > 0, model.predict(X) == y)
    assert_allclose(model.path_["validation_loss"], model.path_["training_loss"])
    assert model.path_["training_loss"][-1] <= model.path_["training_loss"][0]
    assert model.score(X, y) > 1 / n_classes


@two_and_three
@every_built_in
def test_weights_equal_repeats_whatever_the_order_and_the_names(model, n_classes):
    X, y = classes(400, n_classes)
    rng = np.random.default_rng(0)
    weight = rng.integers(0, 4, len(y))
    copies = rng.permutation(np.repeat(np.arange(len(y)), weight))
    model = clone(model).set_params(early_stopping=True)
    weighted = clone(model).fit(X, y, weight)
    repeated = clone(model).fit(X[copies], np.array(["z", "y", "x"])[y[copies]])
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X)[:, ::-1], atol=1e-9)


@two_and_three
@every_built_in
def test_a_model_survives_its_file(model, n_classes, tmp_path):
    X, y = classes(80, n_classes)
    rp.save(model := clone(model).fit(X, y), tmp_path / "boosted.model")
    loaded = rp.load(tmp_path / "boosted.model")
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.margins(X, y), model.margins(X, y))


def test_one_of_our_estimators_is_saved_as_a_weak_learner(tmp_path):
    X, y = classes(80)
    model = Boosted(3, weak_learner=rp.SupportVectorClassifier(C=100)).fit(X, y)
    rp.save(model, tmp_path / "boosted.model")
    assert_allclose(rp.load(tmp_path / "boosted.model").margins(X, y), model.margins(X, y))


def test_saving_a_users_weak_learner_is_refused_by_name(tmp_path):
    model = clone(BORROWED[0]).fit(*classes(80))
    with pytest.raises(rp.RepresenterError, match="DecisionTreeClassifier"):
        rp.save(model, tmp_path / "boosted.model")


@two_and_three
@every_built_in
def test_thousands_of_stages_on_separable_rows_stay_finite(model, n_classes):
    X = np.random.default_rng(0).standard_normal((40, 2))
    y = np.digitize(X.sum(axis=1), [0, 1][: n_classes - 1])
    n_stages = 3000 if model.weak_learner == "stump" else 500
    model = clone(model).set_params(n_stages=n_stages).fit(X, y)
    assert np.isfinite(model.predict_proba(X)).all()
    assert np.isfinite(model.path_["training_loss"]).all()
    if n_classes == 2 or model.algorithm == "real":  # A stump votes for only two of the classes.
        assert model.score(X, y) == 1


def test_weights_survive_margins_whose_exponential_overflows():
    X, y = np.arange(12.0)[:, None], np.arange(12) // 4 == 1
    model = Boosted(5000).fit(X, y)
    assert model.n_stages_ == 5000
    assert np.where(y, 1, -1) @ model.decision_function(X) / 12 > 750


def test_early_stopping_keeps_the_stage_with_the_best_validation_loss():
    X, y = classes(400)
    given = Boosted(1000).fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:])
    held_out = Boosted(1000, early_stopping=True).fit(X, y)
    for model in (given, held_out):
        assert model.n_stages_ == model.path_["validation_loss"].argmin() + 1 < 500
    assert_array_equal(
        held_out.predict_proba(X), Boosted(held_out.n_stages_).fit(X, y).predict_proba(X)
    )


@pytest.mark.parametrize("learner", ["stump", rp.kernels.Polynomial(2)], ids=repr)
def test_wide_sparse_rows_give_the_dense_model(learner):
    X = sparse.random_array((90, 100), density=0.05, rng=0)
    y = X @ np.random.default_rng(0).standard_normal(100) > 0
    scores = [
        Boosted(10, weak_learner=learner).fit(rows, y).decision_function(rows)
        for rows in (X, X.toarray())
    ]
    assert_allclose(*scores, atol=1e-8)


@pytest.mark.parametrize("learner", ["stump", "kernel"])
def test_constant_columns_give_the_share_of_each_class(learner):
    X, y = np.ones((40, 2)), np.arange(40) < 10
    assert_allclose(Boosted(weak_learner=learner).fit(X, y).predict_proba(X)[:, 1], 0.25, atol=1e-6)


def test_neighbouring_floats_and_huge_values_are_split():
    X, y = np.array([[1], [np.nextafter(1, 2)], [1e308], [1.7e308]]), np.array([0, 1, 0, 1])
    assert Boosted().fit(X, y).score(X, y) == 1


def test_no_time_still_gives_a_model_that_says_so():
    model = Boosted(max_time=0, early_stopping=True).fit(*classes(100))
    assert (model.timed_out_, model.n_stages_) == (True, 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "no better than chance"),
        ({"algorithm": "discrete"}, "no better than chance"),
        ({"weak_learner": DummyClassifier()}, "DummyClassifier.*no better than chance"),
        ({"weak_learner": Ridge()}, "Ridge is not"),
        ({"weak_learner": RidgeClassifier(), "algorithm": "real"}, "no predict_proba"),
        ({"weak_learner": "kernel", "algorithm": "discrete"}, "gives no vote"),
        ({"weak_learner": rp.kernels.Precomputed()}, "precomputed"),
    ],
)
def test_a_learner_that_cannot_work_names_the_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        Boosted(**options).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
