from dataclasses import replace

import numpy as np
import pytest

from representer.kernels import Matern
from representer.losses import Deviance, Multinomial, Squared
from representer.rows import Batch, MemoryRows
from representer.solvers.greedy.basis import Basis
from representer.solvers.greedy.lbfgs import converge
from representer.solvers.greedy.leave_one_out import left_out_scores
from representer.solvers.greedy.state import State
from representer.solvers.watch import Deadline
from tests.samples import classes, quantities

OFFSET = np.sin(np.arange(70.0))


def left_out_loss(state, copies=1.0):
    rows = state.rows.at_hand(0)
    return np.average(state.loss.value(rows.y, left_out_scores(state, copies)), weights=rows.weight)


def fitted(X, y, weight, loss, ids):
    rows = MemoryRows(Batch(X, y, weight, OFFSET))
    basis = Basis.empty(rows, Matern(0.5, 0.5), len(ids)).extended(ids, X[ids])
    return converge(
        State(rows, loss, 0.2, basis, np.zeros((len(ids) + 1, loss.n_functions))), 0, Deadline()
    )[0]


@pytest.mark.parametrize(("loss", "tolerance"), [(Squared(), 1e-7), (Deviance(), 0.01)])
def test_it_is_the_loss_of_refitting_without_each_row_and_its_point(loss, tolerance):
    X, y = quantities(70) if isinstance(loss, Squared) else classes(70)
    y = y if isinstance(loss, Squared) else 2.0 * y - 1
    ids, weight = np.arange(0, 70, 3), 1.0 + np.arange(70) % 2
    refits = (fitted(X, y, weight * (np.arange(70) != i), loss, ids[ids != i]) for i in range(70))
    scores = np.array([state.expansion()(X[i : i + 1])[0, 0] for i, state in enumerate(refits)])
    expected = np.average(loss.value(y, OFFSET + scores), weights=weight)
    state = fitted(X, y, weight, loss, ids)
    assert left_out_loss(state) == pytest.approx(expected, rel=tolerance)
    assert replace(state, lam=0).objective / weight.sum() < 0.9 * expected


def test_with_many_classes_it_is_near_the_loss_of_refitting():
    (X, y), loss, ids = classes(70, 3), Multinomial(3), np.arange(0, 70, 3)
    y, ones = 1.0 * y[:, None], np.ones(70)
    refits = (fitted(X, y, ones * (np.arange(70) != i), loss, ids[ids != i]) for i in range(70))
    scores = np.array([state.expansion()(X[i : i + 1])[0] for i, state in enumerate(refits)])
    state, expected = fitted(X, y, ones, loss, ids), loss.value(y, scores).mean()
    assert left_out_loss(state) == pytest.approx(expected, rel=0.06)
    assert replace(state, lam=0).objective / 70 < 0.8 * expected


def test_only_one_of_a_rows_copies_leaves():
    (X, y), ids, twice = quantities(70), np.arange(0, 70, 3), np.full(70, 2.0)
    refits = (fitted(X, y, twice - (np.arange(70) == i), Squared(), ids) for i in range(70))
    scores = np.array([state.expansion()(X[i : i + 1])[0, 0] for i, state in enumerate(refits)])
    expected = np.mean((y - OFFSET - scores) ** 2)
    assert left_out_loss(fitted(X, y, twice, Squared(), ids), twice) == pytest.approx(expected)
