"""The steps that a search may take. A step is about a nanosecond, and what is kept costs steps too."""

from warpsafe.engine.stepper import Stepper


class OutOfBudgetError(Exception):
    """It has a message only if the steps were foreseen, and not yet spent."""


class StepBudget:
    def __init__(self, stepper: Stepper, limit: int, *, looks_ahead: bool) -> None:
        """With `looks_ahead`, the search ends as soon as it is clear that it cannot finish."""
        self.stepper, self.limit, self.looks_ahead = stepper, limit, looks_ahead

    def spend(self, steps: int) -> None:
        self.stepper.steps += steps
        self.check()

    def check(self) -> None:
        if self.stepper.steps > self.limit:
            raise OutOfBudgetError

    def foresee(self, steps: int, cause: str) -> None:
        """So many more will be needed."""
        if self.looks_ahead and self.stepper.steps + steps > self.limit:
            raise OutOfBudgetError(cause)
