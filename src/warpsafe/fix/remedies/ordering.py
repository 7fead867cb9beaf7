"""Fences, memory orders, scopes, spaces and `coherent`: edits that order more, and compute nothing."""

import re
from collections.abc import Iterator

from warpsafe.fix.calls import ATOMIC, FENCE, GROUP_BARRIER
from warpsafe.fix.edits import Edit, Proposal, Splice, beside, in_loops, instead_of, removing, surrounded
from warpsafe.fix.remedies.words import accesses
from warpsafe.fix.site import FaultSite, as_statement, operand
from warpsafe.fix.tree import Statement
from warpsafe.ir import Space

# Costs
QUALIFIER = 1
WIDENING = 2
GROUP_FENCE = 3
DEVICE_FENCE = 6
MOVE = 40

WIDER_SCOPES = {
    r"\bmemory_scope_(?:work_item|sub_group)\b": "memory_scope_work_group",
    r"\bmemory_scope_(?:work_item|sub_group|work_group)\b": "memory_scope_device",
    r"\bthread_scope_(?:thread|block|simdgroup|threadgroup)\b": "thread_scope_device",
    r"\b__HIP_MEMORY_SCOPE_(?:SINGLETHREAD|WAVEFRONT|WORKGROUP)\b": "__HIP_MEMORY_SCOPE_AGENT",
    r"\b(__threadfence|atomic[A-Z]\w*)_block\b": r"\1",
    r"\b(fence\.\w+|(?:ld|st|atom|red)\.(?:acquire|release|acq_rel|relaxed))\.cta\b": r"\1.gpu",
    r"\bmembar\.cta\b": "membar.gl",
    r"\b__syncwarp\(\)": "__syncthreads()",
    r"\bsub_group_barrier\b": "barrier",
    r"\bsimdgroup_barrier\b": "threadgroup_barrier",
    r"\b(?:read_|write_)?mem_fence\s*\(([^()]*GLOBAL[^()]*)\)": (
        r"atomic_work_item_fence(\1, memory_order_acq_rel, memory_scope_device)"
    ),
    r"\bgl_Scope(?:Invocation|Subgroup|Workgroup)\b(?!\s*,\s*gl_Scope)": "gl_ScopeDevice",
    r"\b(?:group|subgroup)MemoryBarrier(\w*)": r"memoryBarrier\1",
    r"\bsubgroupBarrier\b": "barrier",
}
WIDER_SPACES = {
    r"(?<=\()\s*(?:CLK_(?:LOCAL|GLOBAL)_MEM_FENCE|(?<=barrier\()0)(?=\s*[,)])": (
        "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"
    ),
    r"(?<=\()\s*((?:metal::)?mem_flags)::mem_(?:none|device|threadgroup)(?=\s*[,)])": (
        r"\1::mem_device | \1::mem_threadgroup"
    ),
    r"\bmemoryBarrier(?:Shared|Buffer|Image)\b": "memoryBarrier",
    r"\b(?:Group|Device)MemoryBarrier": "AllMemoryBarrier",
    r"\bgl_StorageSemantics(?:None|Shared|Buffer)\b": "gl_StorageSemanticsShared | gl_StorageSemanticsBuffer",
}
IMAGE_SPACE = {r"(?<=\()\s*CLK_\w+_MEM_FENCE": r"\g<0> | CLK_IMAGE_MEM_FENCE"}
RELAXED = re.compile(r"\b(memory_order_|memory_order::|__ATOMIC_|gl_Semantics)((?i:relaxed|acquire|release))\b")
AVAILABILITY = {
    r"\bgl_SemanticsRelease\b(?![^;]*MakeAvailable)": "gl_SemanticsRelease | gl_SemanticsMakeAvailable",
    r"\bgl_SemanticsAcquire\b(?![^;]*MakeVisible)": "gl_SemanticsAcquire | gl_SemanticsMakeVisible",
    r"\bgl_SemanticsAcquireRelease\b(?![^;]*Make)": (
        "gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible"
    ),
}


def coherence(site: FaultSite) -> Iterator[Proposal]:
    for edits in (list(qualifiers(site)), _substitutions(site, AVAILABILITY)):
        if edits:
            yield edits


def stronger_orders(site: FaultSite) -> Iterator[Proposal]:
    """A load acquires, a store releases, and all else does both."""
    edits = []
    for call in site.tree.root.find("call_expression"):
        name = call.callee.lower()
        order = "acquire" if "load" in name else "release" if "store" in name else "acq_rel"
        # Of a compare-and-swap, the second order is that of a failure.
        found = (RELAXED.search(site.tree.code, each.start, each.end) for each in call.operands if not each.callee)
        if old := next(filter(None, found), None):
            is_camel_case = old[2].istitle()
            new = order.replace("acq_rel", "acquire release").title().replace(" ", "") if is_camel_case else order
            new = old[1] + (new.upper() if old[2].isupper() else new)
            if new != old[0]:
                edits.append(Edit((Splice(*old.span(), new),), WIDENING, f"strengthen `{old[0]}` to `{new}`"))
    if edits:
        yield [*edits, *qualifiers(site), *_substitutions(site, WIDER_SCOPES)]


def fences(site: FaultSite) -> Iterator[Proposal]:
    """One on each side of every atomic."""
    first, second = (*site.fault.marks, *site.fault.marks)[:2]
    if site.space is Space.IMAGE and first.lane == second.lane and (fence := site.dialect.own_image_fence):
        for statement in site.enclosing:
            splices = beside(site.tree, statement, as_statement(fence), after=False)
            yield [Edit(splices, in_loops(GROUP_FENCE, statement), f"add `{fence}`")]
        return
    choices = {site.memory.fence: GROUP_FENCE if site.space is Space.SHARED else DEVICE_FENCE}
    if not site.fault.space:
        choices = {site.dialect.memory(Space.GLOBAL).fence: DEVICE_FENCE}
    # Only where the memory itself is the group's, or the race would be back in a launch of several groups.
    if site.space is not Space.SHARED and site.syntax.group_fence:
        choices[site.syntax.group_fence] = DEVICE_FENCE + 1
    for fence, cost in choices.items():
        edits = []
        for statement, after in dict.fromkeys(_around_signals(site)):
            neighbours = statement.later[:1] if after else statement.earlier[-1:]
            if not any(each.code == as_statement(fence) for each in neighbours):
                splices = beside(site.tree, statement, as_statement(fence), after=after)
                edits.append(Edit(splices, in_loops(cost, statement), f"add `{fence}`"))
        if fence and edits:
            yield [*edits, *qualifiers(site), *_substitutions(site, WIDER_SCOPES)]


def wider_scopes(site: FaultSite) -> Iterator[Proposal]:
    rules = [{pattern: wider} for pattern, wider in WIDER_SCOPES.items()]
    for table in (*rules, WIDER_SCOPES):
        if edits := _substitutions(site, table):
            yield [*edits, *qualifiers(site)]


def wider_spaces(site: FaultSite) -> Iterator[Proposal]:
    edits = _substitutions(site, {**WIDER_SPACES, **(IMAGE_SPACE if site.space is Space.IMAGE else {})})
    missing = site.memory.barrier if site.syntax.before_barrier == "barrier" else site.memory.fence
    for statement in site.tree.statements() if site.syntax.before_barrier else ():
        if statement.expression and GROUP_BARRIER.match(statement.code) and not statement.code.startswith(missing):
            splices = beside(site.tree, statement, as_statement(missing), after=False)
            edits.append(Edit(splices, in_loops(WIDENING, statement) - 1, f"add `{missing}`"))
    if edits:
        yield [*edits, *qualifiers(site)]
    yield from stronger_orders(site)


def later_signals(site: FaultSite) -> Iterator[Proposal]:
    """A flag that is raised, or a lock that is released, before the access that it should cover."""
    for statement in site.enclosing:
        for signal in statement.earlier:
            is_signal = signal.expression and ATOMIC.match(signal.code) and signal not in site.statements
            if is_signal:
                fence = [each for each in signal.earlier[-1:] if FENCE.match(each.code)]
                moved = surrounded(site.tree, statement, after=[each.code for each in (*fence, signal)])
                splices = (*(removing(site.tree, each) for each in (*fence, signal)), *moved)
                yield [Edit(splices, MOVE, f"move `{signal.code}` after the access to `{site.variable}`")]


def ordinary_loads(site: FaultSite) -> Iterator[Proposal]:
    edits = []
    for call in site.tree.root.find("call_expression"):
        if call.callee == "__ldg" and call.operands and site.is_about(address := call.operands[0]):
            load = address.children[0].code if address.operator == "&" else f"*{operand(address)}"
            edits.append(Edit((instead_of(call, load),), WIDENING, f"read `{site.variable}` with an ordinary load"))
    if edits:
        yield edits


def qualifiers(site: FaultSite) -> Iterator[Edit]:
    qualifier = site.dialect.coherent
    code = site.tree.code
    name = re.escape(site.variable.partition(".")[0])
    if not (qualifier and name) or site.space is Space.SHARED:
        return
    patterns = (
        rf"\bbuffer\s+\w+\s*\{{(?=[^}}]*\b{name}\b|[^}}]*\}}\s*{name}\b)",
        rf"\bbuffer\s+{name}\b",
        rf"\b[iu]?image\w+\s+{name}\b",
        rf"\bRW\w+\s*(<[^;()]*>)?\s*{name}\b",
        rf"\bdevice\s[\w\s]*[*&]\s*{name}\b",
    )
    for match in re.finditer("|".join(patterns), code):
        declared = re.split(r"[;}]", code[max(0, match.start() - 200) : match.start()])[-1]
        if qualifier not in declared.rpartition("]]")[2]:
            splice = Splice(match.start(), match.start(), f"{qualifier} ")
            yield Edit((splice,), QUALIFIER, f"declare `{site.variable}` `{qualifier}`")


def _around_signals(site: FaultSite) -> Iterator[tuple[Statement, bool]]:
    """Statements with an atomic or a volatile access, each with whether the fence goes after it."""
    declarations = (each for alike in site.tree.declarations.values() for each in alike)
    volatiles = {each.name.code for each in declarations if "volatile" in each.qualifiers and each.type != "bool"}
    flags = volatiles - site.aliases
    for statement in site.tree.statements():
        is_flag = any(any(accesses(site, node, flags)) for node in statement.own_nodes) if flags else False
        if not (is_flag or ATOMIC.search(statement.own_code)):
            continue
        places = [(statement, False), (statement, True)]
        if statement.kind == "if":
            places += [(side.contents[0], False) for side in statement.children if side.contents]
        places += [(loop, True) for loop in statement.ancestors("loop")[:1]]
        yield from (each for each in places if not (each[0].keyword == "return" and each[1]))


def _substitutions(site: FaultSite, table: dict[str, str]) -> list[Edit]:
    """Macros' bodies are searched too. Of two that match at one place, the later counts."""
    text, edits = site.tree.text, {}
    for pattern, wider in table.items():
        for match in re.finditer(pattern, text):
            line = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
            is_code = site.tree.code[match.end() - 1] != " " or line.lstrip().startswith("#")
            if is_code and (new := match.expand(wider)) != match[0]:
                cost = WIDENING + ("device" in new.lower()) + bool(FENCE.match(new))
                edits[match.start()] = Edit((Splice(*match.span(), new),), cost, f"widen `{match[0]}` to `{new}`")
    return list(edits.values())
