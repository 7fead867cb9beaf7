"""The spin lock whose holder, in lockstep, waits for the lanes that spin."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warpsafe.fix.atomics import as_atomic
from warpsafe.fix.edits import Edit, Proposal, braced, fresh_name, lines_of, replacing, with_extension
from warpsafe.fix.guards import declarations_apart
from warpsafe.fix.outline import Statement
from warpsafe.fix.site import ATOMIC, FENCE, Site, negated

NO_LOCK, LOOP = 1, 20  # costs
FOR_EVER = ("true", "1", ";;", "")


class Lock(NamedTuple):
    whole: Sequence[Statement]
    attempt: Sequence[Statement]  # what comes before the test
    is_taken: str
    section: Sequence[Statement]  # with the unlock


def lock_repairs(site: Site) -> Iterator[Proposal]:
    around = (each for statement in site.statements for each in (statement, *statement.ancestors()))
    for loop in dict.fromkeys(each for each in around if each.kind == "loop"):
        if lock := _breaking(site, loop) or _spinning(site, loop):
            yield from _without_lock(site, lock)
            yield from _leaving_together(site, lock)


def _breaking(site: Site, loop: Statement) -> Lock | None:
    """`while (true) if (taken) { ...; break; }`, or the same with a flag."""
    outline, body = site.outline, loop.children[0].contents
    if not (body and body[-1].kind == "if" and len(body[-1].children) == 1):
        return None
    condition, inside = "".join(outline.head(loop).split()), body[-1].children[0].contents
    ending = "".join(outline.of(inside[-1]).split()) if inside else ""
    flag = re.escape(condition.lstrip("!"))
    sets_flag = re.fullmatch(rf"{flag}=(true|1);" if condition[:1] == "!" else rf"{flag}=(false|0);", ending)
    if condition in FOR_EVER and ending == "break;":
        return Lock([loop], body[:-1], outline.head(body[-1]), inside[:-1])
    # The flag must start unset, and matter to nothing else.
    siblings = loop.parent.children if loop.parent else [loop]
    before = siblings[siblings.index(loop) - 1]
    unset = "false|0" if condition[:1] == "!" else "true|1"
    starts_unset = re.fullmatch(rf"\w+\s+{flag}\s*=\s*({unset});", outline.of(before))
    if sets_flag and starts_unset and len(re.findall(rf"\b{flag}\b", outline.of(loop.function))) == 3:
        return Lock([before, loop], body[:-1], outline.head(body[-1]), inside[:-1])
    return None


def _spinning(site: Site, loop: Statement) -> Lock | None:
    """`while (!taken) {} ...; unlock;`"""
    outline, body = site.outline, loop.children[0].contents
    attempt = [each for each in body if outline.of(each) != ";"]
    if not (loop.parent and loop.keyword in ("do", "while")) or (attempt and loop.keyword == "while"):
        return None
    if not (name := _lock_name(outline.of(loop))):
        return None
    later = loop.parent.children[loop.parent.children.index(loop) + 1 :]
    for index, each in enumerate(later):
        if each.kind == "simple" and re.search(rf"\b{name}\b", outline.of(each)):
            return Lock([loop, *later[: index + 1]], attempt, negated(outline.head(loop)), later[: index + 1])
    return None


def _lock_name(code: str) -> str:
    call = ATOMIC.search(code)
    name = call and re.match(r"[\s&]*(\w+)", code[call.end() :])
    return name[1] if name else ""


def _without_lock(site: Site, lock: Lock) -> Iterator[Proposal]:
    """If it guards one update, and nothing else uses it."""
    outline = site.outline
    whole = outline.code[lock.whole[0].start : lock.whole[-1].end]
    name = re.compile(rf"\b{_lock_name(whole)}\b")
    codes = [outline.of(each) for each in lock.section]
    work = [code for code in codes if not (FENCE.match(code) or name.search(code) or re.fullmatch(r"u?int \w+;", code))]
    uses = sum(len(name.findall(outline.of(each))) for each in outline.functions)
    if len(work) == 1 and uses == len(name.findall(whole)) == 2 and (atomic := as_atomic(site, work[0])):
        yield [Edit((replacing(outline, lock.whole, [atomic]),), NO_LOCK, "replace the lock by one atomic")]


def _leaving_together(site: Site, lock: Lock) -> Iterator[Proposal]:
    """A vote, or a flag that is `volatile`, keeps a compiler from moving the section out of the loop again."""
    outline, vote = site.outline, site.syntax.vote
    jumps = (each for statement in lock.section for each in statement.walk() if each.keyword in ("break", "continue"))
    if not (vote or site.syntax.has_volatile_locals):
        return
    if any(jump.depth("loop") <= lock.section[0].depth("loop") for jump in jumps):
        return
    flag = fresh_name(outline, "served")
    declared, section = declarations_apart(site, lock.section)
    attempt = lines_of(outline, lock.attempt)
    test = lock.is_taken if attempt or not vote else f"!{flag} && ({lock.is_taken})"
    trip = [*attempt, *braced(outline, f"if ({test})", [*section, f"{flag} = true;"])]
    if vote and attempt:
        trip = braced(outline, f"if (!{flag})", trip)
    start = (site.kernel.is_fragment_shader and site.syntax.is_helper) or "false"
    lines = [
        *declared,
        f"bool {flag} = {start};" if vote else f"volatile bool {flag} = false;  // volatile keeps the work in the loop",
        *braced(outline, f"while ({vote}(!{flag}))" if vote else f"while (!{flag})", trip),
    ]
    splices = (*with_extension(outline, "GL_KHR_shader_subgroup_vote"), replacing(outline, lock.whole, lines))
    yield [Edit(splices, LOOP, "do the work inside the lock's loop")]
