"""A rough share of the work of `fit`, for a progress bar."""

from collections.abc import Callable


class Progress:
    """The number of fits is not known ahead, so each closes a part of the distance that is left."""

    def __init__(self, callback: Callable[[float, str], None] | None) -> None:
        self.callback = callback or (lambda share, status: None)
        self.share, self.ceiling, self.title = 0.0, 0.0, ""

    def step(self, share: float, title: str, ceiling: float = 0.0) -> None:
        self.share, self.ceiling, self.title = max(share, self.share), ceiling, title
        self.callback(self.share, title)

    def fit(self, is_trial: bool) -> None:
        self.step(*((0.1, "Choosing the width", 0.5) if is_trial else (0.5, "Fitting", 0.92)))

    def status(self, status: str) -> None:
        self.share += max(0.0, self.ceiling - self.share) / 25
        self.callback(self.share, f"{self.title}: {status}")
