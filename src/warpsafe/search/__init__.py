"""Who answers the core's choices: hostile schedules on each target, then causes, shrinking and replay."""

from warpsafe.search.campaign import search
from warpsafe.search.options import Expectation, Options, Results
from warpsafe.search.replay import Replay

__all__ = ["Expectation", "Options", "Replay", "Results", "search"]
