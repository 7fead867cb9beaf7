"""Turns a test into a launch whose lanes sit where its threads do, for the models that run real workgroups."""

from collections import Counter, defaultdict
from dataclasses import replace

from warpsafe.classes import dataclass
from warpsafe.engine.lowering import lower
from warpsafe.engine.program import Program
from warpsafe.ir import Access, Constant, Instruction, Kernel, Language, Member, Op, Order, Position, Scope, Space, Sync
from warpsafe.ir.ops import COUNTED
from warpsafe.launch import Launch, Request, bind
from warpsafe.litmus.threads import WORD, BarrierUse, Threads, number
from warpsafe.passes.graph import controllers, tidy
from warpsafe.passes.memory_rules import own_rules

# A test's storage classes are all seen by every workgroup, as only these two of the core's are.
WIDE_SPACES = (Space.GLOBAL, Space.IMAGE)


class UnplaceableError(Exception):
    """The message is a clause that says why no launch is like the test."""


@dataclass(frozen=True)
class Placed:
    kernel: Kernel
    program: Program
    launch: Launch
    width: int


def place(threads: Threads, language: Language) -> Placed:
    """Uses up `threads`. Only the language's own rules hold."""
    function = threads.finish()
    groups, group_size, width = _seat(threads)
    _map_storage_classes(threads, language)
    _choose_barriers(threads, width)
    variables = [*threads.locations.values(), *threads.outputs.values()]
    for variable in variables:
        variable.is_argument = True
        variable.members = (Member(variable.name, "int32", 0, variable.size, WORD),)
    tidy(function)
    kernel = Kernel("test", language, Position(threads.file, 1), function, variables)
    launch = bind(kernel, Request((groups,), (group_size,)))
    program = lower(function.copy(), language, withheld=~own_rules(language, in_vulkan_model=language is Language.GLSL))
    return Placed(kernel, program, launch, width)


def _seat(threads: Threads) -> tuple[int, int, int]:
    """Gives the number of groups, their size and the subgroups' size. A lane with no thread returns at once."""
    subgroups: defaultdict[int, list[int]] = defaultdict(list)
    for group, subgroup in dict.fromkeys(threads.homes):
        subgroups[group].append(subgroup)
    width = 1 << (max(Counter(threads.homes).values()) - 1).bit_length()
    size = width * max(map(len, subgroups.values()))
    for index, (group, subgroup) in enumerate(threads.homes):
        first_lane = list(subgroups).index(group) * size + subgroups[group].index(subgroup) * width
        selector = threads.selectors[index]
        selector.args = (selector.args[0], number(first_lane + _column(threads, index)))
    return len(subgroups), size, width


def _map_storage_classes(threads: Threads, language: Language) -> None:
    classes = list(dict.fromkeys(threads.classes.values()))
    if len(classes) > len(WIDE_SPACES):
        raise UnplaceableError("the test has more than two storage classes")
    spaces = dict(zip(classes, WIDE_SPACES, strict=False))
    for variable, storage in threads.classes.items():
        variable.space = spaces[storage]
    for instruction in threads.function.instructions():
        detail = instruction.detail
        if isinstance(detail, Access | Sync):
            named = Space(sum(space for storage, space in spaces.items() if storage in detail.spaces))
            instruction.detail = detail = replace(detail, spaces=named)
        if isinstance(detail, Access) and detail.storage:
            instruction.detail = _as_in_a_kernel(replace(detail, storage=Space.NOWHERE), language)


def _as_in_a_kernel(access: Access, language: Language) -> Access:
    if access.atomic:
        return access
    if language is Language.GLSL:
        return replace(access, nonprivate=access.nonprivate or access.scope > Scope.LANE)
    return replace(access, scope=Scope.DEVICE)


def has_counted_barriers(threads: Threads) -> bool:
    """Of a test that has been placed."""
    return any(each.barrier.op in COUNTED for each in threads.meetings)


def _choose_barriers(threads: Threads, width: int) -> None:
    """Each becomes a subgroup's meeting, a workgroup's barrier or a counted one, as a kernel would write it."""
    whole = {group for group, _ in threads.homes if _are_whole(threads, group)}
    for meeting in threads.meetings:
        barrier = meeting.barrier
        users = {each.thread for each in threads.meetings if each.number == meeting.number}
        homes = {threads.homes[thread] for thread in users}
        if len(homes) == 1 and barrier.sync.scope is Scope.SUBGROUP and Order.ACQ_REL in barrier.sync.order:
            mask = sum(1 << _column(threads, thread) for thread in users)
            barrier.op, barrier.args = Op.MEET, (number(mask),)
        elif threads.homes[meeting.thread][0] in whole:
            barrier.op, barrier.args = Op.BARRIER, ()
        else:
            barrier.args = (number(meeting.number), number(len(homes) * width))
            barrier.detail = _counted(barrier)


def _column(threads: Threads, thread: int) -> int:
    return threads.homes[:thread].count(threads.homes[thread])


def _counted(barrier: Instruction) -> Sync:
    orders = Order.ACQ_REL in barrier.sync.order and barrier.sync.scope >= Scope.WORKGROUP
    return replace(barrier.sync, spaces=barrier.sync.spaces if orders else Space.NOWHERE)


def _are_whole(threads: Threads, group: int) -> bool:
    """Whether the barriers of the workgroup are met by all its threads, alike and whatever they read."""
    deciders = controllers(threads.function)
    selected = {selector.result for selector in threads.selectors}

    def is_sure(meeting: BarrierUse) -> bool:
        is_always_met = all(each.end.args[0] in selected for each in deciders[meeting.block])
        return is_always_met and isinstance(meeting.id, Constant) and meeting.barrier.op is not Op.COUNTED_ARRIVAL

    courses = [
        [(each.number, each.id, each.barrier.sync, is_sure(each)) for each in threads.meetings if each.thread == index]
        for index, (own, _) in enumerate(threads.homes)
        if own == group
    ]
    return all(course == courses[0] for course in courses) and all(sure for *_, sure in courses[0])
