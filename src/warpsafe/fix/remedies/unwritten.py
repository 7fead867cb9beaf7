"""Values that are added up before anything has written them. Only a value that leaves the total as it is will do."""

import re
from collections.abc import Iterator

from warpsafe.fix.calls import ATOMIC
from warpsafe.fix.edits import Edit, Proposal, Splice, beside, branch, surrounded
from warpsafe.fix.nodes import SyntaxNode
from warpsafe.fix.site import FaultSite, as_statement, has_effects, operand, parts_of, tested_name
from warpsafe.fix.tree import Statement
from warpsafe.ir import Space

# Costs
STORE = 1
CLEARING = 20
ADDS = re.compile(r"[-+|^]=|\+\+|(?i:atomic_?(fetch_)?(add|inc|or)|Interlocked(Add|Or))")
EXTREMES = {
    "max": {"float": "-3.402823466e+38f", "int": "(-2147483647 - 1)", "uint": "0u"},
    "min": {"float": "3.402823466e+38f", "int": "2147483647", "uint": "0xffffffffu"},
}


def neutral_values(site: FaultSite) -> Iterator[Proposal]:
    """The lanes that have no data store the reduction's neutral value."""
    for statement in site.tree.statements() if site.space is Space.SHARED else ():
        store = statement.expression
        if not (store and store.operator == "=" and site.is_about(place := store.operands[0])) or has_effects(place):
            continue
        if not (neutral := _neutral(site, site.type_of(place))):
            continue
        code = f"{place.code} = {neutral};"
        summary = f"let idle lanes store {neutral} to `{site.variable}`"
        for depth, choice in enumerate(statement.ancestors("if")):
            if len(choice.children) == 1 and _bounds_the_data(site, choice.condition, store.operands[1]):
                is_direct = statement in choice.body
                splices = _else(site, choice, code) if is_direct else beside(site.tree, choice, code, after=False)
                yield [Edit(splices, STORE + depth, summary)]


def first_values(site: FaultSite) -> Iterator[Proposal]:
    """For a sum or a histogram that nothing ever clears."""
    reads = list(site.statements_at(site.fault.marks[0].position))
    declared = site.tree.declaration(site.variable, reads[0].start) if reads else None
    if not declared or declared.value or not ADDS.search(reads[0].own_code):
        return
    if site.space is Space.PRIVATE and not declared.lengths:
        start = Splice(declared.declarator.end, declared.declarator.end, " = 0")
        yield [Edit((start,), STORE, f"start `{site.variable}` at 0")]
    assignments = (each for each in site.tree.root.find("assignment_expression") if each.operator == "=")
    is_ever_set = any(site.is_about(each.operands[0]) for each in assignments)
    lane, is_flat = site.builtin("lane"), site.launch.group_size[0] == site.group_size
    if site.space is not Space.SHARED or is_ever_set or len(declared.lengths) > 1 or not lane:
        return
    if not (is_flat or "index" in lane.lower()):
        return
    if declared.lengths:
        index = site.tree.fresh_name("element")
        step = site.builtin("group_size") or site.group_size
        type = "unsigned" if "." in lane else "uint"
        head = f"for ({type} {index} = {lane}; {index} < {operand(declared.lengths[0])}; {index} += {step})"
        lines = branch(site.tree, head, [f"{site.variable}[{index}] = 0;"])
    else:
        lines = branch(site.tree, f"if ({lane} == 0)", [f"{site.variable} = 0;"])
    uses = (each for each in reads[-1].function.children if each.start > declared.name.end)
    if first := next((each for each in uses if site.variable in each.node.names), None):
        splices = surrounded(site.tree, first, before=[*lines, as_statement(site.memory.barrier)])
        yield [Edit(splices, CLEARING, f"clear `{site.variable}` first")]


def _bounds_the_data(site: FaultSite, condition: SyntaxNode | None, value: SyntaxNode) -> bool:
    """Whether a lane that fails the test has no such value. Otherwise it may be meant to store the real one."""
    flag = site.tree.declaration(condition.code, condition.start) if condition else None
    if not (condition := flag.value if flag else condition):
        return False
    is_negated = condition.operator == "!"
    tests = parts_of(condition.children[0], "||") if is_negated else parts_of(condition, "&&")
    sources = site.sources(value)
    return all(each.operator in ("<", "<=", ">", ">=") and tested_name(each) in sources for each in tests)


def _neutral(site: FaultSite, type: str) -> str:
    """Empty unless the unwritten value goes into a reduction."""
    reads = list(site.statements_at(site.fault.marks[0].position))[:1]
    loops = [loop for each in reads for loop in each.ancestors("loop")[:1]]
    steps = [each for loop in loops for each in loop.children[0].node.find("assignment_expression")]
    pairs = (each for read in reads for each in read.node.find("binary_expression") if each.operator == "+")
    is_pair_sum = any(all(map(site.is_about, each.operands)) for each in pairs)
    own = [each for read in reads for each in read.node.find("assignment_expression") if _reduction(each)]
    operators = {"+"} if is_pair_sum else {operator for each in own or steps if (operator := _reduction(each))}
    if len(operators) != 1 or any(ATOMIC.search(each.own_code) for each in reads):
        return ""
    operator = operators.pop()
    if operator in EXTREMES:
        return EXTREMES[operator].get(re.sub(r"unsigned( int)?", "uint", type), "")
    return {"+": "0", "|": "0", "^": "0", "*": "1"}.get(operator, "")


def _reduction(assignment: SyntaxNode) -> str:
    """The operator with which it takes another value into its place."""
    place, value = assignment.operands
    if assignment.operator != "=":
        return assignment.operator.removesuffix("=")
    if not any(each.is_like(place) for each in value.bare.operands):
        return ""
    extreme = re.fullmatch(r"f?(max|min)f?", value.bare.callee)
    return extreme[1] if extreme else value.bare.operator


def _else(site: FaultSite, choice: Statement, code: str) -> tuple[Splice, ...]:
    tree, body = site.tree, choice.children[0]
    indent, inner = tree.indent(choice.start), tree.indent(choice.body[0].start)
    if tree.line(choice.start) == tree.line(choice.end):
        text = f"\n{indent}else {code}"
    elif body.kind == "block":
        text = f" else {{\n{inner}{code}\n{indent}}}"
    else:
        text = f"\n{indent}else\n{inner}{code}"
    return (Splice(choice.end, choice.end, text),)
