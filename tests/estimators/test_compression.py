import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import representer as rp
from representer._compute.matrices import to_dense
from tests.samples import classes


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "model",
    [
        SVC(decision_function_shape="ovo"),
        SVC(kernel="poly", coef0=1, degree=2),
        rp.SupportVectorClassifier(),
        rp.KernelLogisticRegression(lam=0.5),
    ],
    ids=repr,
)
def test_a_few_points_agree_with_many_as_closely_as_is_reported(model, n_classes):
    X, y = classes(4000, n_classes)
    names, X = np.array(list("dcba")), pd.DataFrame(X, columns=["u", "v", "w"])
    model.fit(X[:1000], names[y[:1000]])
    small = rp.compress(model, X[:2000], max_points=40)
    agreement = np.mean(small.predict(X[2000:]) == model.predict(X[2000:]))
    assert small.n_points_ <= 40 < len(model.support_) / 5
    assert agreement > 0.93
    assert small.agreement_["predictions"] == pytest.approx(agreement, abs=0.03)
    assert small.agreement_["rows"] == 400
    assert_array_equal(small.classes_, model.classes_)


def test_a_logistic_models_probabilities_are_kept(tmp_path):
    X, y = classes(1500)
    full = rp.KernelLogisticRegression(lam=0.5).fit(X[:1000], y[:1000])
    rp.save(rp.compress(full, X[:1000], max_points=30), tmp_path / "m")
    small = rp.load(tmp_path / "m")
    apart = np.abs(small.predict_proba(X[1000:]) - full.predict_proba(X[1000:])).mean()
    assert apart < 0.015
    assert small.agreement_["mean_difference"] == pytest.approx(apart, rel=0.5)


def test_a_model_with_no_kernel_is_refused():
    X, y = classes(50)
    with pytest.raises(ValueError, match="not this LogisticRegression"):
        rp.compress(LogisticRegression().fit(X, y), X, max_points=5)


def test_the_points_are_named_by_their_rows_though_those_are_sparse_and_repeat():
    X, y = classes(300, 3)
    rows = sparse.csr_array(np.tile(np.pad(X, [(0, 0), (0, 2000)]), (3, 1)))
    model = rp.SupportVectorClassifier("poly", coef0=1, degree=2).fit(rows[:300], y)
    small = rp.compress(model, rows, max_points=10)
    assert small.agreement_["rows"] == 60
    assert_array_equal(to_dense(small.expansion_.points), rows[small.support_].toarray())
    assert np.mean(small.predict(rows) == model.predict(rows)) > 0.9
