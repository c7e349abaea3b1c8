"""The fields of a class in an older model file, as the next format version has them."""

from typing import Any

import numpy as np

from representer.families import Family, ManyClasses, Quantity, TwoClasses, of_classes
from representer.formats.codec import Migrations
from representer.functions.voting import Votes
from representer.recipe import Part, Recipe, Stage


def _model_from_1(fields: dict[str, Any]) -> dict[str, Any]:
    """`classes` and `link` became the `family`, and `effects` a part of the `function`."""
    classes, link, effects = fields.pop("classes"), fields.pop("link"), fields.pop("effects", None)
    family: Family
    if classes is None:
        family = Quantity(link)
    elif isinstance(link, Votes):
        family = of_classes(classes).voted(link.temperature)
    else:
        family = (TwoClasses if len(classes) == 2 else ManyClasses)(link, classes)
    function = fields["function"] if effects is None else fields["function"] + effects
    return fields | {"family": family, "function": function}


def _baseline_from_1(fields: dict[str, Any]) -> dict[str, Any]:
    """`n_classes` became the `family`."""
    count = fields.pop("n_classes")
    if count not in (0, 2, np.size(fields["intercept"])):
        raise ValueError("its baseline does not match its classes")
    return fields | {"family": of_classes(np.arange(count)) if count else Quantity()}


def _model_from_2(fields: dict[str, Any]) -> dict[str, Any]:
    """The default's `members` became a `Recipe`, and an ANOVA model's `plans` became one `plan`.

    Their variances were of other priors, so a refit learns them again.
    """
    recipe = fields.get("recipe", {})
    if "members" in recipe:
        return fields | {"recipe": Recipe(tuple(map(_part_from_2, recipe["members"])))}
    if "plans" in recipe:
        plan: dict[Any, Any] = {}
        for key, shapes in (term for own in recipe["plans"] for term in own.items()):
            plan.setdefault(key, {}).update(dict.fromkeys(shapes, np.nan))
        return fields | {"recipe": {"plan": plan}}
    return fields


def _part_from_2(member: dict[str, Any]) -> Part:
    stage: Stage = "import" if "scales" in member else "inducing"
    share, lam = member["share"], member["lam"]
    return Part(stage, share, lam, 2 * lam) if member["has_points"] else Part("additive", share)


# For each version, what takes its classes to the next.
MIGRATIONS: dict[int, Migrations] = {
    1: {"Model": _model_from_1, "Baseline": _baseline_from_1},
    2: {"Model": _model_from_2},
}
