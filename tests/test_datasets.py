import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal, norm

from representer.datasets import Mixture


def test_the_defaults_are_the_books_recipe():
    centres = Mixture(n_centres=20_000).centres
    assert_allclose(centres.mean(axis=1), [[1, 0], [0, 1]], atol=0.03)
    assert_allclose(centres.var(axis=1), 1, atol=0.03)
    X, y = Mixture(n_centres=1).sample(40_000)
    assert_allclose(np.cov(X[y == 1].T), np.eye(2) / 5, atol=0.01)


def test_samples_are_seeded_and_balanced():
    X, y = Mixture(3).sample(100)
    assert np.bincount(y).tolist() == [34, 33, 33]
    assert_array_equal(X, Mixture(3).sample(100)[0])
    assert not np.isin(X, Mixture(3).sample(100, random_state=1)[0]).any()


def test_probabilities_follow_bayes_theorem_and_stay_finite_far_away():
    mixture = Mixture(4, variance=0.5)
    X = mixture.sample(30)[0]
    density = np.array(
        [sum(multivariate_normal(c, 0.5).pdf(X) for c in centres) for centres in mixture.centres]
    )
    assert_allclose(mixture.predict_proba(X), (density / density.sum(axis=0)).T)
    assert mixture.predict_proba([[1e4, 1e4]]).sum() == pytest.approx(1)


@pytest.mark.parametrize("variance", [0.05, 0.2, 3.0])
def test_the_bayes_error_of_two_gaussians_is_the_normal_tail(variance):
    mixture = Mixture(n_centres=1, variance=variance, separation=1)
    distance = np.linalg.norm(np.subtract(*mixture.centres))
    assert mixture.bayes_error == pytest.approx(norm.sf(distance / 2 / variance**0.5), abs=2e-4)


def test_the_error_of_a_rule_is_what_a_large_sample_counts():
    def rule(X):
        return np.digitize(X[:, 1], [0, 1])

    mixture = Mixture(3)
    X, y = mixture.sample(400_000)
    assert mixture.error(rule) == pytest.approx(np.mean(rule(X) != y), abs=0.003)
    assert mixture.error(rule) > mixture.bayes_error


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: Mixture(1), "n_classes must be"),
        (lambda: Mixture(variance=0), "variance must be"),
        (lambda: Mixture().sample(2.5), "n_rows must be"),
        (lambda: Mixture().predict(np.ones((2, 3))), "two columns"),
        (lambda: Mixture().error(lambda X: np.sign(X[:, 0])), "classes from 0 to 1"),
    ],
)
def test_misuse_is_named(use, message):
    with pytest.raises(ValueError, match=message):
        use()
