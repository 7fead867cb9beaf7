"""Random litmus tests. Mostly, each thread hands the data on to the next; but any link may be missing, or too weak."""

from typing import NamedTuple

from hypothesis import strategies as st

DATA, FLAGS = ("x", "y"), ("f", "g")


class Step(NamedTuple):
    does: str  # read, write, load, store, add, fence or barrier; or await, a load that ends the thread if it sees 0
    word: str = ""
    order: str = "relaxed"
    is_wide: bool = True


def usually(value, *others):
    return st.sampled_from([value] * 4 * len(others) + list(others))


@st.composite
def threads(draw, index, count):
    def synchronizing(does, word, order):
        is_wide = draw(usually(True, False))
        way = draw(st.sampled_from(["atomic", "fence", "atomic", "fence", "none"]))
        atomic = Step(does, word, order if way == "atomic" else "relaxed", is_wide)
        fence = [Step("fence", "", draw(usually("acq_rel", order)), draw(usually(True, False)))] * (way == "fence")
        return [atomic, *fence] if order == "acquire" else [*fence, atomic]

    def some(kinds, words, most):
        pairs = st.tuples(st.sampled_from(kinds), st.sampled_from(words))
        return [Step(*pair) for pair in draw(st.lists(pairs, max_size=most))]

    steps = synchronizing("await", FLAGS[index - 1], "acquire") if index and draw(usually(True, False)) else []
    steps += [Step("read" if index else "write", DATA[0]), *some(["read", "write"], DATA, 1)]
    steps += some(["load", "store", "add"], FLAGS, 1)
    if index < count - 1:
        steps += synchronizing(draw(st.sampled_from(["store", "add"])), FLAGS[index], "release")
    return steps + some(["load", "store", "add"], FLAGS, 1)


@st.composite
def litmus_tests(draw, writer):
    count = draw(usually(2, 3))
    groups = [0, *draw(st.lists(usually(1, 0, 2), min_size=count - 1, max_size=count - 1))]
    bodies = [draw(threads(index, count)) for index in range(count)]
    if draw(st.integers(0, 2)) == 2:  # two neighbours share a group, which meets at a barrier
        first = draw(st.integers(0, count - 2))
        groups[first + 1] = groups[first]
        for steps in (each for each, group in zip(bodies, groups, strict=True) if group == groups[first]):
            latest = 0 if steps[0].does == "await" else len(steps)  # no thread may end without coming to it
            steps.insert(draw(st.integers(0, latest)), Step("barrier"))
    return writer(groups, bodies)


def columns(title, place, spell, groups, bodies):
    cells = []
    for thread, steps in enumerate(bodies):
        cells.append([place.format(thread=thread, group=groups[thread])])
        for number, step in enumerate(steps):
            cells[-1].append(spell(step).format(word=step.word, result=f"r{number}", value=4 * thread + number + 1))
            cells[-1] += [f"beq r{number}, 0, END"] * (step.does == "await")
        cells[-1].append("END:")
    rows = [[column[row] if row < len(column) else "" for column in cells] for row in range(max(map(len, cells)))]
    return f"{title} random\n{{ x=0; y=0; f=0; g=0; }}\n" + "".join(" | ".join(row) + ";\n" for row in rows)


def ptx(groups, bodies):
    def spell(step):
        how = f"{step.order}.{'gpu' if step.is_wide else 'cta'}"
        return {
            "read": "ld.weak {result}, {word}",
            "write": "st.weak {word}, {value}",
            "store": f"st.{how} {{word}}, {{value}}",
            "add": f"atom.{how}.add {{result}}, {{word}}, 1",
            "fence": f"fence.{how}",
            "barrier": "bar.cta.sync 0",
        }.get(step.does, f"ld.{how} {{result}}, {{word}}")

    return columns("PTX", "P{thread}@cta {group},gpu 0", spell, groups, bodies)


def vulkan(groups, bodies):
    def spell(step):
        how = ("dv" if step.is_wide else "wg") + ("" if step.order == "relaxed" else f".{step.order}.semsc0")
        return {
            "read": "ld.vis.dv.sc0 {result}, {word}",
            "write": "st.av.dv.sc0 {word}, {value}",
            "store": f"st.atom.{how}.sc0 {{word}}, {{value}}",
            "add": f"rmw.atom.{how}.sc0.add {{result}}, {{word}}, 1",
            "fence": f"membar.{how}",
            "barrier": "cbar.acq_rel.wg.semsc0 0",
        }.get(step.does, f"ld.atom.{how}.sc0 {{result}}, {{word}}")

    return columns("Vulkan", "P{thread}@sg {thread},wg {group},qf 0", spell, groups, bodies)


def opencl(groups, bodies):
    text = "OPENCL random\n{ [x] = 0; [y] = 0; [f] = 0; [g] = 0; }\n"
    for thread, steps in enumerate(bodies):
        text += f"P{thread}@wg {groups[thread]}, dev 0 "
        text += "(global int* x, global int* y, global atomic_int* f, global atomic_int* g) {\n"
        for number, step in enumerate(steps):
            how = f"memory_order_{step.order}, memory_scope_{'device' if step.is_wide else 'work_group'}"
            value, result = 4 * thread + number + 1, f"int r{number} ="
            text += {
                "read": f"{result} *{step.word};",
                "write": f"*{step.word} = {value};",
                "store": f"atomic_store_explicit({step.word}, {value}, {how});",
                "add": f"{result} atomic_fetch_add_explicit({step.word}, 1, {how});",
                "fence": f"atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, {how});",
                "barrier": "B0: barrier(CLK_GLOBAL_MEM_FENCE);",
            }.get(step.does, f"{result} atomic_load_explicit({step.word}, {how});")
            text += f"\nif (r{number}) {{\n" if step.does == "await" else "\n"
        text += "}\n" * (1 + sum(step.does == "await" for step in steps))
    return text
