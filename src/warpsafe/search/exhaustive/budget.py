"""The steps that a search may take. A step is about a nanosecond, and what is kept costs steps too."""

from warpsafe.engine.stepper import Stepper

STATES_PER_FORECAST = 128


class OutOfBudgetError(Exception):
    """Its message, if it has one, names what would have cost too much."""


class Budget:
    def __init__(self, stepper: Stepper, limit: int, *, looks_ahead: bool) -> None:
        """With `looks_ahead`, the search ends as soon as it is clear that it cannot finish."""
        self.stepper, self.limit, self.looks_ahead = stepper, limit, looks_ahead
        self._states_before, self._steps_before = 0, stepper.steps  # at the last forecast

    def spend(self, steps: int) -> None:
        self.stepper.steps += steps
        if self.stepper.steps > self.limit:
            raise OutOfBudgetError

    def forecast(self, done: int, waiting: int) -> None:
        """Takes each waiting state to cost what the latest did. Those that they lead to come on top of that."""
        states, steps = done - self._states_before, self.stepper.steps - self._steps_before
        if states >= STATES_PER_FORECAST:
            self.foresee(waiting * steps // states)
        if not 0 <= states < STATES_PER_FORECAST:  # fewer than none, after a restart
            self._states_before, self._steps_before = done, self.stepper.steps

    def foresee(self, steps: int, cause: str = "") -> None:
        """So many more will be needed."""
        if self.looks_ahead and self.stepper.steps + steps > self.limit:
            raise OutOfBudgetError(cause)
