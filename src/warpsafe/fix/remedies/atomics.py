"""Plain accesses that were meant to be atomic."""

from collections.abc import Iterator, Sequence

from warpsafe.fix.calls import SWAP
from warpsafe.fix.edits import Edit, Intent, Proposal, Splice, braced, instead_of, removing, replacing, surrounded
from warpsafe.fix.nodes import SyntaxNode
from warpsafe.fix.remedies.words import (
    MemoryWord,
    WordStore,
    accesses,
    as_atomic,
    as_update,
    store_by,
    update_by,
)
from warpsafe.fix.site import FaultSite, has_effects, operand
from warpsafe.fix.tree import Statement, declared_by
from warpsafe.judge import Role

# Costs; a barrier serves better than a poll, where one will do.
COST = 5
POLL = 30
WEAK_SWAP = "atomicCompareExchangeWeak"


def atomic_updates(site: FaultSite) -> Iterator[Proposal]:
    """Only where both sides of the race are updates, which commute."""
    sides = [list(site.statements_at(mark.position)) for mark in site.fault.marks[:2]]
    candidates = dict.fromkeys(each for side in sides for statement in side for each in _update_spans(statement))
    splices: list[Splice] = []
    covered: list[Statement] = []
    for span in candidates:
        is_new = not any(each in covered for each in span)
        if is_new and (found := _updated(site, span)):
            splices += found
            covered += (inner for each in span for inner in each.walk())
    is_atomic = [mark.role is Role.UPDATES for mark in site.fault.marks[:2]]
    if splices and all(atomic or set(side) & set(covered) for side, atomic in zip(sides, is_atomic, strict=True)):
        yield [Edit(with_other_accesses(site, splices), COST, f"update `{site.variable}` atomically", Intent.TURNS)]


def atomic_polls(site: FaultSite) -> Iterator[Proposal]:
    """If a loop with no counter reads the word."""
    loops = (each for each in site.enclosing if each.kind == "loop" and not each.node.field("update"))
    if any(any(accesses(site, each.node, site.aliases)) for each in loops):
        yield from ([each._replace(cost=POLL) for each in proposal] for proposal in atomic_words(site))


def atomic_lock_word(site: FaultSite) -> Iterator[Proposal]:
    """Only the word that the lock itself swaps. Atomics on the data that a broken lock guards would hide the fault."""
    nodes = (node for statement in site.statements for node in statement.own_nodes)
    calls = (each for node in nodes for each in node.find("call_expression") if each.operands)
    swaps = (each for each in calls if SWAP.search(f"{each.callee}(") or each.callee == site.dialect.exchange)
    if any(site.is_about(each.operands[0]) for each in swaps):
        yield from atomic_words(site)


def atomic_words(site: FaultSite) -> Iterator[Proposal]:
    """Every plain read and write of the variable."""
    edits = []
    for statement in (each for function in site.tree.functions for each in function.walk()):
        for access in (each for node in statement.own_nodes for each in accesses(site, node, site.aliases)):
            store = store_by(site, access)
            word = store.word if store else MemoryWord(site, access)
            splices = (as_atomic(site, access, site.aliases),) if word.gives_values else _apart(statement, access, word)
            summary = f"{'write' if store else 'read'} `{site.variable}` with an atomic"
            edits.append(Edit((*word.needs(), *splices), COST, summary, Intent.WAITING))
    if edits and site.syntax.atomics.has_own_types:
        splices = tuple(splice for each in edits for splice in each.splices)
        yield [Edit(splices, COST, f"make `{site.variable}` atomic", Intent.WAITING)]
    elif edits:
        yield edits


def compared_bits(site: FaultSite) -> Iterator[Proposal]:
    """A loop that retries a swap of floats must compare their bits, since a NaN equals nothing."""
    for loop in (each for each in site.enclosing if each.kind == "loop" and SWAP.search(each.code)):
        tests = [each for each in loop.node.find("binary_expression") if each.operator in ("==", "!=")]
        for _, to_bits, from_bits in site.syntax.bit_casts.values():
            for test in tests:
                splices = tuple(instead_of(side, _bits_of(side.bare, to_bits, from_bits)) for side in test.operands)
                yield [Edit(splices, 1, "compare the floats' bits, so that a NaN ends the loop too", Intent.TURNS)]


def atomic_stores(site: FaultSite) -> Iterator[Proposal]:
    """Where many lanes store one value."""
    nodes = (node for statement in site.statements for node in statement.own_nodes)
    stores = [each for node in nodes for each in accesses(site, node, site.aliases) if each.operator == "="]
    words = [MemoryWord(site, each.operands[0]) for each in stores]
    if stores and all(each.gives_values and not each.needs_retyping for each in words):
        splices = tuple(as_atomic(site, each, site.aliases) for each in stores)
        yield [Edit(splices, COST, f"write `{site.variable}` with an atomic")]


def retried_weak_swaps(site: FaultSite) -> Iterator[Proposal]:
    """WGSL's compare-and-swap may fail although the word has the expected value."""
    edits = []
    for statement in (each for each in site.tree.statements() if each.kind != "loop" and not each.ancestors("loop")):
        calls = (each for node in statement.own_nodes for each in node.find("call_expression"))
        for call in (each for each in calls if each.callee == WEAK_SWAP and not any(map(has_effects, each.operands))):
            name = site.tree.fresh_name(f"swap_{site.tree.line(call.start)}")
            test = f"while !{name}.exchanged && {name}.old_value == {operand(call.operands[1])}"
            lines = [f"var {name} = {call.code};", *braced(site.tree, test, [f"{name} = {call.code};"])]
            if statement.expression == call:
                splices: tuple[Splice, ...] = (replacing(site.tree, [statement], lines),)
            else:
                splices = (*surrounded(site.tree, statement, before=lines), instead_of(call, name))
            edits.append(Edit(splices, COST, "retry a compare-and-swap that fails for no reason"))
    if edits:
        yield edits


def atomic_lines(update: WordStore) -> list[str]:
    """One atomic, or else a loop that retries a swap. Empty if the language has neither."""
    word = update.word
    if word.can(update.operator):
        return [word.update(update.operator, update.value_code) + ";"]
    if update.value and has_effects(update.value):
        return []
    seen = word.site.tree.fresh_name("seen")
    old, value = word.from_bits(seen), operand(update.value) if update.value else "1"
    is_call = update.operator in ("max", "min")
    new = f"{update.operator}({old}, {value})" if is_call else f"{old} {update.operator} {value}"
    return word.retried(seen, [word.swap(seen, new)])


def with_other_accesses(
    site: FaultSite, splices: Sequence[Splice], names: set[str] | None = None
) -> tuple[Splice, ...]:
    """A word that is declared atomic has no plain accesses."""
    if not site.syntax.atomics.has_own_types:
        return tuple(splices)
    names = names or site.aliases
    every = (each for function in site.tree.functions for each in accesses(site, function.node, names))
    others = (each for each in every if not any(start <= each.start < end for start, end, _ in splices))
    return *splices, *(as_atomic(site, each, names) for each in others)


def _bits_of(value: SyntaxNode, to_bits: str, from_bits: str) -> str:
    return value.operands[0].code if value.callee == from_bits else f"{to_bits}({value.code})"


def _update_spans(statement: Statement) -> Iterator[tuple[Statement, ...]]:
    """An update may be a test and a store, or a load and then a store."""
    yield from ((each,) for each in statement.ancestors("if")[:1] if each.body == [statement])
    yield from ((each, statement) for each in statement.earlier[::-1][:2])
    yield from ((statement, each) for each in statement.later[:2])
    yield (statement,)


def _updated(site: FaultSite, span: tuple[Statement, ...]) -> tuple[Splice, ...]:
    if span[1:]:
        return _load_then_store(site, *span)
    statement = span[0]
    if (update := update_by(site, statement)) and site.is_about(update.word.place):
        lines = atomic_lines(update)
        return (*update.word.needs(), replacing(site.tree, span, lines)) if lines else ()
    # As in `out[count++] = x`.
    for step in (each for node in statement.own_nodes for each in node.find("update_expression")):
        store = store_by(site, step)
        if store and site.is_about(store.word.place) and step.code.endswith(step.operator):
            return _taking_old_value(statement, step, store)
    return ()


def _load_then_store(site: FaultSite, first: Statement, second: Statement) -> tuple[Splice, ...]:
    """`slot = count; count = slot + 1;`"""
    names, assignment = list(declared_by(first.node)), first.expression
    if len(names) == 1 and names[0].value:
        name, load = names[0].name.code, names[0].value
    elif assignment and assignment.operator == "=":
        name, load = assignment.operands[0].code, assignment.operands[1]
    else:
        return ()
    store = store_by(site, second.expression)
    update = store if not store or store.operator else as_update(store, alias=name)
    if not (update and site.is_about(update.word.place) and update.word.is_loaded_by(load)):
        return ()
    depends = update.value and not update.value.names.isdisjoint({name, update.word.name})
    if depends or not update.word.can(update.operator):
        return ()
    return *_taking_old_value(first, load, update), removing(site.tree, second)


def _taking_old_value(statement: Statement, node: SyntaxNode, update: WordStore) -> tuple[Splice, ...]:
    word, site = update.word, update.word.site
    if word.gives_values:
        return *word.needs(), instead_of(node, word.update(update.operator, update.value_code))
    old = site.tree.fresh_name("old")
    lines = [site.declaration(word.type, old), word.update(update.operator, update.value_code, old) + ";"]
    return *surrounded(site.tree, statement, before=lines), instead_of(node, old)


def _apart(statement: Statement, access: SyntaxNode, word: MemoryWord) -> tuple[Splice, ...]:
    """In a language whose atomics are statements, which leave the old value in a variable."""
    site = word.site
    old = site.tree.fresh_name(f"{word.name}_{site.tree.line(access.start)}".lower())
    declaration = site.declaration(word.type, old)
    if store := store_by(site, access):
        call = word.update(store.operator, store.value_code) if store.operator else word.store(store.value_code, old)
        return (replacing(site.tree, [statement], [declaration] * (not store.operator) + [f"{call};"]),)
    load, use = word.load(old) + ";", instead_of(access, old)
    if statement.kind != "loop":
        return *surrounded(site.tree, statement, before=[declaration, load]), use
    body = statement.children[0]
    inside = body.code.strip().removeprefix("{").removesuffix("}").strip(" ;\n\t")
    again = (
        surrounded(site.tree, statement.body[-1], after=[load]) if inside else (instead_of(body.node, f"{{ {load} }}"),)
    )
    return *surrounded(site.tree, statement, before=[declaration, load]), use, *again
