"""Seeded data, and reference solutions that share no code with the library."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression


def classes(n_rows, n_classes=2, n_columns=3, seed=0):
    """Overlapping classes with curved boundaries."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    scores = 3 * np.sin(X @ rng.standard_normal((n_columns, n_classes)))
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def loans(n_rows, seed=0):
    """A table with a category and gaps, whose risk no linear model can follow."""
    rng = np.random.default_rng(seed)
    age, income = rng.uniform(20, 70, n_rows).round(), rng.lognormal(10, 0.4, n_rows).round(2)
    job = rng.choice(["clerk", "driver", "nurse"], n_rows)
    risk = ((age - 45) / 10) ** 2 - 2 + 1.5 * (job == "driver")
    outcome = np.where(risk + rng.logistic(size=n_rows) > 0, "bad", "good")
    income[rng.random(n_rows) < 0.05] = np.nan
    return pd.DataFrame({"age": age, "income": income, "job": job, "outcome": outcome})


def radial(X, Z, gamma):
    return np.exp(-gamma * cdist(X, Z, "sqeuclidean"))


def logistic_on_features(K, y, lam, weight=None):
    """Kernel logistic regression as scikit-learn's linear model on a square root of K.

    Returns the fitted probabilities and the objective.
    """
    features = square_root(K)
    model = LogisticRegression(C=1 / (2 * lam), solver="newton-cg", tol=1e-12, max_iter=500)
    p = model.fit(features, y, weight).predict_proba(features)
    losses = -np.log(p[np.arange(len(y)), y])
    return p, np.sum(losses * (1 if weight is None else weight)) + lam * np.sum(model.coef_**2)


def quantities(n_rows, n_columns=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    return X, np.sin(2 * X[:, 0]) + X[:, -1] + 0.3 * rng.standard_normal(n_rows)


def square_root(K):
    values, vectors = np.linalg.eigh(K)
    return vectors[:, values > 1e-12] * np.sqrt(values[values > 1e-12])


def policies(n_rows, loss, seed=0):
    """Motor policies, and each one's true mean under a family with a log link."""
    rng = np.random.default_rng(seed)
    age, years = rng.uniform(18, 80, n_rows).round(), rng.uniform(0.2, 2, n_rows)
    area = rng.choice(["city", "town", "rural"], n_rows)
    rate = np.exp(2 * np.exp((18 - age) / 15) + 0.5 * (area == "city"))
    if loss == "poisson":
        y = rng.poisson(mean := rate * years)
    elif loss == "gamma":
        y, mean = rng.gamma(4 * years, 250 * rate), 1000 * rate * years
    else:  # Of power 1.5: the count and the size each follow the root of the rate.
        count, mean = rng.poisson(years * rate**0.5), 1000 * rate * years
        y = rng.gamma(count, 1000 * rate**0.5)
    return pd.DataFrame({"age": age, "area": area, "years": years, "y": y}), mean


def frame(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def rmse(model, rows):
    return float(np.sqrt(np.mean((model.predict(rows) - rows["y"]) ** 2)))
