"""All that decides one run, besides the kernel and its arguments."""

from math import prod

from warpsafe.classes import dataclass
from warpsafe.engine.machine import UNLIMITED, Policy
from warpsafe.engine.records import Rules
from warpsafe.ir import Dim3, Leniency
from warpsafe.search.forms import Form
from warpsafe.search.schedules import Schedule

WIDEST_ROW = 256  # of lanes; with more, their registers no longer fit in the host's fastest cache


@dataclass(frozen=True)
class Scenario:
    groups: Dim3
    group_size: Dim3
    width: int  # of a subgroup
    rules: Rules
    schedule: Schedule
    form: Form = Form.WRITTEN
    allowance: int = UNLIMITED  # of hostile answers
    withheld: Leniency = Leniency.NONE  # a replay token leaves it out, since the target decides it

    @property
    def policy(self) -> Policy:
        return Policy(self.schedule.odds, self.schedule.seed, self.allowance)

    @property
    def work_items(self) -> int:
        return prod(self.groups) * prod(self.group_size)
