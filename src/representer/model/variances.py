"""How much of a quantity's unexplained variance lies between its groups."""

from dataclasses import replace

import numpy as np

from representer.families import Quantity
from representer.learners.auto.additive import LINEAR_SHAPES, constant_of, design_of
from representer.model.preparing import Prepared
from representer.model.scoring import Scorer
from representer.rows import MemoryRows
from representer.solvers import settings
from representer.solvers.additive.design import Design, Effect
from representer.solvers.additive.evidence import learn_variances
from representer.solvers.additive.margins import Margin
from representer.solvers.watch import Deadline


def variance_components(scorer: Scorer, data: Prepared) -> dict[str, float] | None:
    """Those of a mixed model of the residuals, with a random intercept for each group.

    Lines are fitted beside it, since those within a group may differ from those between groups.
    """
    groups, family = data.dependence.groups, scorer.family
    if groups is None or not data.dependence.is_told or family.n_classes or family.has_factors:
        return None
    rows = data.everything.sample(settings.SEARCHED_ROWS)
    residuals = rows.target - scorer.estimates(rows.values, rows.offset)
    rows = replace(rows, target=residuals, offset=0 * residuals).encoded(
        family=Quantity(), time=None
    )
    batch = (rows := rows.standardised()).batch(of_values=True)
    X, key = np.column_stack([batch.X, groups[rows.ids]]), batch.X.shape[1]
    intercepts = Effect.of(Margin.of(X, rows.weight, key, True, len(X), len(X)))
    lines = design_of(rows).only(set(LINEAR_SHAPES) - {"levels"})
    constant = constant_of(rows, MemoryRows(batch._replace(X=X)))
    state = learn_variances(constant.on(Design.of([*lines.effects, intercepts])), Deadline()).state
    between = state.named_variances[(key,), "levels"] * intercepts.roots["levels"].max() ** 2
    _, unit = rows.encoding.units or (0, 1)
    return {
        "groups": float(between * unit**2),
        "noise": float(state.dispersion / 2 / rows.unit * unit**2),
    }
