"""The `loss` parameter of a kernel classifier, or of a regressor."""

from typing import Any, ClassVar

from representer import losses
from representer._types import Array
from representer.estimators._base import Classifier, KernelMachine, Regressor, parameters
from representer.families import QUANTITIES, Family, ManyClasses, Quantity, of_classes
from representer.losses import Loss, Multinomial
from representer.losses.log_link import LogLink

SMOOTH_LOSSES: dict[str, Any] = {name: type(family.loss) for name, family in QUANTITIES.items()}
_FOR_CLASSES = {
    "deviance": losses.Deviance,
    "hinge": losses.Hinge,
    "squared_hinge": losses.SquaredHinge,
    "exponential": losses.Exponential,
    "squared": losses.Squared,
}
_FOR_QUANTITIES = SMOOTH_LOSSES | {
    "epsilon_insensitive": losses.EpsilonInsensitive,
    "quantile": losses.Quantile,
}


@parameters
class LossMachine(KernelMachine):
    lam: float | str = "auto"


@parameters
class LossClassifier(Classifier, LossMachine):
    reference: Any = None
    class_weight: Any = None

    def _gives_probabilities(self) -> bool:
        return self.loss.has_probabilities if isinstance(self.loss, Loss) else self.loss != "hinge"

    def _family(self, classes: Any) -> Family:
        loss, names = resolve_loss(self.loss, _FOR_CLASSES), classes.tolist()
        is_deviance = isinstance(loss, losses.Deviance)
        if self.reference is not None and not (is_deviance and self.reference in names):
            raise ValueError(
                f"reference={self.reference!r} needs the deviance, and a class from {names}."
            )
        if len(names) == 2 or not is_deviance:
            return of_classes(classes, loss)
        reference = None if self.reference is None else names.index(self.reference)
        return ManyClasses(Multinomial(len(names), reference), classes)


@parameters
class LossRegressor(Regressor):
    loss: Any = "squared"

    _named_losses: ClassVar[dict[str, Any]] = _FOR_QUANTITIES

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = needs_positive(self.loss)
        return tags

    def _family(self, classes: Array | None) -> Family:
        return Quantity(resolve_loss(self.loss, self._named_losses))


def needs_positive(loss: Any) -> bool:
    found = QUANTITIES[loss].loss if isinstance(loss, str) and loss in QUANTITIES else loss
    return isinstance(found, LogLink)


def resolve_loss(loss: Any, named: dict[str, Any]) -> Loss:
    if isinstance(loss, str) and loss in named:
        return named[loss]()
    misplaced = {*_FOR_CLASSES.values(), *_FOR_QUANTITIES.values()} - set(named.values())
    if not isinstance(loss, Loss) or loss.n_functions != 1 or type(loss) in misplaced:
        raise ValueError(
            f"loss must be one of {list(named)}, or a Loss of that kind, not {loss!r}."
        )
    return loss
