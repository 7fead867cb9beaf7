"""Spin locks: their holder, in lockstep, waits for the lanes that spin; and on some devices the holder starves."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from warpsafe.fix.calls import ATOMIC, BARRIER, FENCE
from warpsafe.fix.edits import (
    Edit,
    Intent,
    Proposal,
    Splice,
    beside,
    braced,
    instead_of,
    lines_of,
    replacing,
    surrounded,
    with_extension,
)
from warpsafe.fix.nodes import SyntaxNode
from warpsafe.fix.remedies import fragments
from warpsafe.fix.remedies.atomics import atomic_lines, with_other_accesses
from warpsafe.fix.remedies.declarations import declarations_apart
from warpsafe.fix.remedies.guards import leaves
from warpsafe.fix.remedies.words import WordStore, store_by, update_by
from warpsafe.fix.site import EFFECTS, FaultSite, operand
from warpsafe.fix.tree import DeclaredName, Statement, declared_by

# Costs
ONE_ATOMIC = 1
RETRY = 5
LOOP = 20
FOR_EVER = ("true", "1", "")
PAUSE = re.compile(rf";|__nanosleep|__builtin_amdgcn_s_sleep|{FENCE.pattern}")
UNLOCKED = re.compile(r"\(?0u?\)?|false")


class SpinLock(NamedTuple):
    whole: Sequence[Statement]
    attempt: Sequence[Statement]  # what comes before the test
    is_taken: str
    section: Sequence[Statement]  # with the unlock
    name: str


def lock_repairs(site: FaultSite) -> Iterator[Proposal]:
    for loop in (each for each in site.enclosing if each.kind == "loop"):
        if lock := _breaking(loop) or _spinning(site, loop):
            if _is_only_use(site, lock):
                yield from _without_lock(site, lock)
                yield from _interlocked(site, lock)
            yield from _leaving_together(site, lock)


def release_on_every_path(site: FaultSite) -> Iterator[Proposal]:
    """Before each jump out of the critical section."""
    for loop in (each for each in site.enclosing if each.kind == "loop"):
        if lock := _breaking(loop) or _spinning(site, loop):
            release = [each.code for each in lock.section[-2:-1] if FENCE.match(each.code)] + [lock.section[-1].code]
            jumps = [each for statement in lock.section for each in statement.walk() if leaves(each, statement)]
            splices = tuple(splice for each in jumps for splice in surrounded(site.tree, each, before=release))
            if splices:
                yield [
                    Edit(splices, ONE_ATOMIC, "release the lock on every path", Intent.WAITING, freed_lock=lock.name)
                ]


def one_lock_order(site: FaultSite) -> Iterator[Proposal]:
    """Of two locks in one array, the lower is taken first."""
    for second in (each for each in site.enclosing if each.kind == "loop"):
        for first in (each for each in second.earlier[::-1][:2] if each.kind == "loop"):
            indices = [_lock_index(site, each) for each in (first, second)]
            if (one := indices[0]) and (other := indices[1]):
                both = f"{one.code}, {other.code}"
                splices = (instead_of(one, f"min({both})"), instead_of(other, f"max({both})"))
                yield [Edit(splices, ONE_ATOMIC, "take the lower of the two locks first", Intent.WAITING)]


def _lock_index(site: FaultSite, loop: Statement) -> SyntaxNode | None:
    element = next(filter(site.is_about, loop.node.find("subscript_expression")), None)
    return element.children[-1].children[0] if element else None


def _breaking(loop: Statement) -> SpinLock | None:
    """`while (true) if (taken) { ...; break; }`, or the same with a flag."""
    entry = loop.body[-1] if loop.body else None
    if not (entry and entry.condition and entry.kind == "if" and len(entry.children) == 1 and entry.body[1:]):
        return None
    attempt, name = loop.body[:-1], _lock_name(loop)
    condition = loop.condition.code if loop.condition else ""
    if condition in FOR_EVER and entry.body[-1].keyword == "break":
        return SpinLock([loop], attempt, entry.condition.code, entry.body[:-1], name)
    flags = set(re.findall(r"\w+", condition)) & {each.name.code for each in _flag_declarations(loop)}
    settings = [each for each in entry.body if each.expression and each.expression.operator == "="]
    endings = [each for each in settings if each.expression and each.expression.operands[0].code in flags]
    if len(flags) != 1 or len(endings) != 1 or endings[0] not in (entry.body[0], entry.body[-1]):
        return None
    # The flag must matter to nothing else.
    (flag,) = flags
    whole = [loop] if loop.node.field("initializer") else [loop.earlier[-1], loop]
    is_taken = re.sub(rf"^!?{flag}\s*&&\s*", "", entry.condition.code)
    section = [each for each in entry.body if each is not endings[0]]
    if any(flag in each.node.names for each in (*loop.later, *attempt, *section)):
        return None
    return SpinLock(whole, attempt, is_taken, section, name)


def _flag_declarations(loop: Statement) -> list[DeclaredName]:
    places = loop.node.fields("initializer") or [each.node for each in loop.earlier[-1:]]
    names = [each for place in places for each in declared_by(place)]
    return names if len(names) == 1 else []


def _spinning(site: FaultSite, loop: Statement) -> SpinLock | None:
    """`while (!taken) {} ...; unlock;`, or `do` and `while`, or a loop that a `break` ends."""
    attempt = [each for each in loop.body if not PAUSE.match(each.code)]
    last = attempt[-1] if attempt else None
    if last and last.kind == "if" and last.condition and [each.keyword for each in last.body] == ["break"]:
        attempt, is_taken = attempt[:-1], last.condition.code
    elif loop.condition and (loop.keyword == "do" or (loop.keyword == "while" and not attempt)):
        is_taken = site.negated(loop.condition)
    else:
        return None
    name = _lock_name(loop)
    for index, each in enumerate(loop.later if name else ()):
        if each.expression and name in each.node.names:
            section = loop.later[: index + 1]
            return SpinLock([loop, *section], attempt, is_taken, section, name)
    return None


def _lock_name(loop: Statement) -> str:
    calls = (each for each in loop.node.find("call_expression") if ATOMIC.match(f"{each.callee}(") and each.operands)
    return next((each.operands[0].path[-1] for each in calls if each.operands[0].path), "")


def _is_only_use(site: FaultSite, lock: SpinLock) -> bool:
    """Elsewhere, the lock may only be set free."""
    outside = (each for each in site.tree.statements() if not any(part.holds(each) for part in lock.whole))
    for statement in (each for each in outside if any(lock.name in node.names for node in each.own_nodes)):
        store = store_by(site, statement.expression)
        is_declaration = any(each.name.code == lock.name for each in declared_by(statement.node))
        if not (is_declaration or (store and UNLOCKED.fullmatch(store.value_code))):
            return False
    return bool(lock.name)


def _work(lock: SpinLock) -> list[Statement]:
    """The section, without the fences, the unlock, and a variable that only the unlock needs."""
    kept = [each for each in lock.section if not (FENCE.match(each.code) or lock.name in each.node.names)]
    unset = (each for each in kept if any(name.value is None for name in declared_by(each.node)))
    idle = [
        each for each in unset if not any(each.node.names & other.node.names for other in kept if other is not each)
    ]
    return [each for each in kept if each not in idle]


def _without_lock(site: FaultSite, lock: SpinLock) -> Iterator[Proposal]:
    """If it guards one word. No lane then waits for another, so none can starve."""
    tree, work = site.tree, _work(lock)
    if len(work) == 1 and (update := update_by(site, work[0])) and update.word.can(update.operator):
        splices = [*update.word.needs(), replacing(tree, lock.whole, atomic_lines(update))]
        summary = "replace the lock by one atomic"
        yield [Edit(with_other_accesses(site, splices, {update.word.name}), ONE_ATOMIC, summary, Intent.TURNS)]
    if len(work) == 1 and work[0].expression and ATOMIC.match(work[0].code) and len(ATOMIC.findall(work[0].code)) == 1:
        summary = "drop the lock, which guards only one atomic"
        yield [Edit((replacing(tree, lock.whole, lines_of(tree, work)),), ONE_ATOMIC, summary, Intent.TURNS)]
    if lines := _retried(site, work):
        if site.kernel.is_fragment_shader and site.syntax.is_helper:
            lines = braced(tree, f"if (!{site.syntax.is_helper})", lines)
        summary = "replace the lock by a compare-and-swap on the data itself"
        yield [Edit((replacing(tree, lock.whole, lines),), RETRY, summary, Intent.TURNS)]


def _retried(site: FaultSite, work: Sequence[Statement]) -> list[str]:
    """A section that stores to one word, and otherwise only computes, can be repeated until no lane interferes."""
    inner = [each for statement in work for each in statement.walk()]
    own = {each.name.code for statement in inner for each in declared_by(statement.node)}
    stores = [(each, store) for each in inner if (store := store_by(site, each.expression))]
    stores = [(each, store) for each, store in stores if own.isdisjoint(store.word.place.path[:1])]
    changed = (each.children[0] for statement in work for each in statement.node.find(*EFFECTS))
    effects = [each for each in changed if own.isdisjoint(each.path[:1])]
    if len(stores) != 1 or len(effects) > 1 or any(site.tree.does(each.code, ATOMIC) for each in work):
        return []
    ((statement, store),) = stores
    seen = site.tree.fresh_name("seen")

    def load(node: SyntaxNode) -> str | None:
        if not store.word.is_loaded_by(node) or node != node.bare:
            return None
        is_vector = node.callee == "imageLoad"
        return f"{store.word.type[0]}vec4({seen})" if is_vector else store.word.from_bits(seen)

    def rule(node: SyntaxNode) -> str | None:
        return store.word.swap(seen, _stored(store, seen, load)) if node == statement.node else load(node)

    changes = [instead_of(each.node, each.node.rewritten(rule)) for each in work]
    lines = [line for each, change in zip(work, changes, strict=True) for line in lines_of(site.tree, [each], [change])]
    return store.word.retried(seen, lines)


def _stored(store: WordStore, seen: str, load: Callable[[SyntaxNode], str | None]) -> str:
    value = store.value.rewritten(load) if store.value else store.value_code
    if store.operator:
        is_simple = not store.value or operand(store.value) == store.value.code
        return f"{store.word.from_bits(seen)} {store.operator} {value if is_simple else f'({value})'}"
    return f"{store.word.type}({value})" if store.word.texel and "vec4" in value else value


def _interlocked(site: FaultSite, lock: SpinLock) -> Iterator[Proposal]:
    """The hardware's own lock for each pixel does not spin, so it cannot starve."""
    if not site.kernel.is_fragment_shader:
        return
    tree, work = site.tree, _work(lock)
    lines = [line for each in work for line in lines_of(tree, [each])]
    splices: tuple[Splice, ...] = ()
    if not site.syntax.has_interlock_calls:
        views = fragments.ordered_views(site, {name for each in work for name in each.node.names})
        splices = (*views, replacing(tree, lock.whole, lines)) if views else ()
    elif tops := fragments.top_statements([*lock.whole, *site.statements]):
        if tops[0] is lock.whole[0]:
            splices = (replacing(tree, lock.whole, [fragments.BEGIN, *lines, fragments.END]),)
        else:
            begin = beside(tree, tops[0], fragments.BEGIN, after=False)
            end = beside(tree, tops[-1], fragments.END, after=True)
            splices = (*begin, replacing(tree, lock.whole, lines), *end)
        splices += fragments.preparations(site, tops[0])
    if splices:
        yield [Edit(splices, fragments.COST, "replace the lock by the interlock", Intent.TURNS)]


def _leaving_together(site: FaultSite, lock: SpinLock) -> Iterator[Proposal]:
    """A vote, or a flag that is `volatile`, keeps a compiler from moving the section out of the loop again."""
    tree, vote = site.tree, site.syntax.vote
    jumps = (each for statement in lock.section for each in statement.walk() if leaves(each, statement))
    if not (vote or site.syntax.has_volatile_locals) or any(each.keyword != "return" for each in jumps):
        return
    flag = tree.fresh_name("served")
    declared, section = declarations_apart(site, lock.section, BARRIER)
    attempt = lines_of(tree, lock.attempt)
    test = lock.is_taken if attempt or not vote else f"!{flag} && ({lock.is_taken})"
    trip = [*attempt, *braced(tree, f"if ({test})", [*section, f"{flag} = true;"])]
    if vote and attempt:
        trip = braced(tree, f"if (!{flag})", trip)
    start = (site.kernel.is_fragment_shader and site.syntax.is_helper) or "false"
    lines = [
        *declared,
        f"bool {flag} = {start};" if vote else f"volatile bool {flag} = false;  // volatile keeps the work in the loop",
        *braced(tree, f"while ({vote}(!{flag}))" if vote else f"while (!{flag})", trip),
    ]
    splices = (*with_extension(tree, "GL_KHR_shader_subgroup_vote"), replacing(tree, lock.whole, lines))
    yield [Edit(splices, LOOP, "do the work inside the lock's loop")]
