import numpy as np
import pytest

from representer.losses import Deviance, OneVersusRest, Squared
from representer.rows import Batch, MemoryRows
from representer.solvers.additive.state import AdditiveState
from representer.solvers.anova import AnovaOptions, solve_anova
from representer.solvers.watch import Deadline


def sample(loss, seed, pair=1.0, wave=0.0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((800, 3))
    f = X[:, 0] + 2 * pair * X[:, 1] * X[:, 2] + wave * np.sin(8 * X[:, 0])
    f += 0.5 * rng.standard_normal(800)
    y = {Squared(): f / 2, Deviance(): np.sign(f)}.get(loss, np.digitize(f, [-1, 1]))
    return Batch(X, y, np.ones(800))


def terms_of(batch, loss, validation):
    constant = AdditiveState.constant(MemoryRows(batch), loss, len(batch.y))
    return solve_anova(constant, AnovaOptions(), Deadline(), validation).terms()


@pytest.mark.parametrize("loss", [Squared(), Deviance(), OneVersusRest(Deviance(), 3)], ids=repr)
def test_an_interaction_stays_only_if_the_validation_rows_have_it_too(loss):
    def has_pair(validation):
        terms = terms_of(sample(loss, 0), loss, validation).terms
        return (1, 2) in [tuple(axis.column for axis in term.axes) for term in terms]

    assert has_pair(None)
    assert has_pair(sample(loss, 1))
    assert not has_pair(sample(loss, 1, pair=0))


def test_validation_rows_without_a_wave_smooth_it_away():
    wavy, plain, new = (sample(Squared(), seed, 0, wave) for seed, wave in enumerate([1, 0, 0]))
    alone, validated = (
        np.mean((terms_of(wavy, Squared(), validation)(new.X) - new.y) ** 2)
        for validation in (None, plain)
    )
    assert validated < 0.6 * alone
