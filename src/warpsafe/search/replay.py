"""Replay tokens: a scenario as one word.

    1:TARGET:GROUPS:GROUP_SIZE:WIDTH.RESIDENT.RULES:SCHEDULE[.SEED[.ALLOWANCE]][+FORM]:KERNEL

The 1 is the format's version. RULES has a bit for each field of `Rules` after the first, lowest first.
"""

import re
from dataclasses import fields
from math import prod
from typing import Self

from warpsafe.classes import dataclass
from warpsafe.engine.machine import UNLIMITED
from warpsafe.engine.records import Rules
from warpsafe.errors import InputError
from warpsafe.ir import Dim3
from warpsafe.launch import MAX_GROUP_SIZE, MAX_WORK_ITEMS
from warpsafe.search.forms import Form
from warpsafe.search.scenario import WIDEST_ROW, Scenario
from warpsafe.search.schedules import find_schedule
from warpsafe.targets.loader import SUBGROUP_SIZES

COUNT = "[1-9][0-9]{0,8}"
SIZES = f"{COUNT}(?:x{COUNT}){{0,2}}"
TOKEN = (
    rf"1:(?P<target>[^:]+):(?P<groups>{SIZES}):(?P<group_size>{SIZES})"
    rf":(?P<width>{COUNT})\.(?P<resident>{COUNT})\.(?P<rules>[0-9]{{1,4}})"
    r":(?P<schedule>[a-z-]+)(?:\.(?P<seed>[0-9]{1,19})(?:\.(?P<allowance>[0-9]{1,18}))?)?"
    rf"(?:\+(?P<form>{'|'.join(Form)}))?:(?P<kernel>.+)"
)


@dataclass(frozen=True)
class Replay:
    kernel: str
    target: str
    dimensions: int
    scenario: Scenario

    @property
    def groups(self) -> Dim3:
        return self.scenario.groups

    @property
    def group_size(self) -> Dim3:
        return self.scenario.group_size

    def __str__(self) -> str:
        scenario = self.scenario
        groups, group_size = ("x".join(map(str, sizes[: self.dimensions])) for sizes in (self.groups, self.group_size))
        resident, *flags = (getattr(scenario.rules, each.name) for each in fields(scenario.rules))
        hardware = f"{scenario.width}.{resident}.{sum(flag << bit for bit, flag in enumerate(flags))}"
        schedule = scenario.schedule.name
        if scenario.schedule.seed or scenario.allowance != UNLIMITED:
            schedule += f".{scenario.schedule.seed}"
        if scenario.allowance != UNLIMITED:
            schedule += f".{scenario.allowance}"
        if scenario.form is not Form.WRITTEN:
            schedule += f"+{scenario.form}"
        return f"1:{self.target}:{groups}:{group_size}:{hardware}:{schedule}:{self.kernel}"

    @classmethod
    def parse(cls, token: str) -> Self:
        if isinstance(token, str) and (parts := re.fullmatch(TOKEN, token.strip())):
            groups, group_size = _sizes(parts["groups"]), _sizes(parts["group_size"])
            seed, width = int(parts["seed"] or 0), int(parts["width"])
            schedule = find_schedule(parts["schedule"], seed) if seed < 1 << 63 else None
            fits = prod(group_size) <= MAX_GROUP_SIZE and prod(groups) * prod(group_size) <= MAX_WORK_ITEMS
            if schedule and fits and width in (*SUBGROUP_SIZES, WIDEST_ROW):
                flags = (int(parts["rules"]) >> bit & 1 for bit in range(len(fields(Rules)) - 1))
                rules = Rules(int(parts["resident"]), *flags)
                form = Form(parts["form"] or Form.WRITTEN)
                allowance = int(parts["allowance"] or UNLIMITED)
                scenario = Scenario(groups, group_size, width, rules, schedule, form, allowance)
                dimensions = 1 + max(parts["groups"].count("x"), parts["group_size"].count("x"))
                return cls(parts["kernel"], parts["target"], dimensions, scenario)
        raise InputError(
            f"{token!r} is no replay token of this version of warpsafe; copy the whole of it from a finding"
        )


def _sizes(text: str) -> Dim3:
    x, y, z, *_ = *map(int, text.split("x")), 1, 1
    return x, y, z
