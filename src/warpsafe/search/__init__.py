"""Who answers the core's choices: hostile schedules on each target, then causes, shrinking and replay.

`campaign` is the way in. It tries a limited number of schedules, so a pass means only that none of those showed a
fault. A proof needs a kernel with one outcome (`profile`), or the search of every state (`exhaustive`).
"""

from warpsafe.search.campaign import search
from warpsafe.search.options import Expectation, Options, Results
from warpsafe.search.replay import Replay

__all__ = ["Expectation", "Options", "Replay", "Results", "search"]
