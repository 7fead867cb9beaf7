"""Rewrites the declarations of OpenGL and OpenGL ES shaders that Vulkan's rules forbid. No line moves.

- A block, image or sampler with no binding gets one of its own.
- A loose uniform becomes a private variable, which the reader is told to treat as an argument.
- An atomic counter becomes a buffer, and its functions macros.
- An input or output with no location gets one of its own.
- The `shared` and `packed` layouts become standard ones.
"""

import re
from collections.abc import Iterator
from dataclasses import field
from itertools import count

from warpsafe.classes import dataclass

FIRST_FREE_BINDING = 1 << 15
FIRST_FREE_LOCATION, LOCATIONS_EACH = 128, 32

# How glslang's complaints about such declarations go.
COMPLAINTS = re.compile(
    r"not allowed when using GLSL for Vulkan|layout\(binding=X\)|not allowed when generating SPIR-V"
    r"|non-opaque uniform|atomic_uint|atomic counters|memoryBarrierAtomicCounter|SPIR-V requires location"
)
DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|.)*", re.MULTILINE)
# A statement's text up to its end or to its opening brace. A directive, blanked to NULs, may lie inside.
STATEMENT = re.compile(r"[^;{}\s\0][^;{}]*")
STORAGE = re.compile(r"\b(uniform|buffer)\b")
# An input or output, with its layout taken away. It is no parameter, as no parenthesis comes before it.
VARYING = re.compile(r"[\w\s\0]*?\b(?:in|out|varying)[\s\0]+\w")
LAYOUT = re.compile(r"\blayout\s*\((?:[^()]|\([^()]*\))*\)")
OPAQUE = re.compile(r"\b[iu]?(?:64)?(?:sampler|image|texture)(?:[123]D|Cube|Buffer)\w*[\s\0]+\w")
NAME_AT_END = re.compile(r"(\w+)\W*$")

COUNTER_MACROS = (
    "#extension GL_KHR_memory_scope_semantics : enable",
    "#define atomicCounter(c) atomicLoad(c, gl_ScopeDevice, 0, 0)",
    "#define atomicCounterIncrement(c) atomicAdd(c, 1u)",
    "#define atomicCounterDecrement(c) (atomicAdd(c, ~0u) - 1u)",
    *(
        definition
        for suffix in ("", "ARB")
        for definition in (
            *(
                f"#define atomicCounter{name}{suffix}(c, x) atomic{name}(c, uint(x))"
                for name in ("Add", "Min", "Max", "And", "Or", "Xor", "Exchange")
            ),
            f"#define atomicCounterSubtract{suffix}(c, x) atomicAdd(c, 0u - uint(x))",
            f"#define atomicCounterCompSwap{suffix}(c, x, y) atomicCompSwap(c, uint(x), uint(y))",
        )
    ),
    "#define memoryBarrierAtomicCounter memoryBarrierBuffer",
)


@dataclass
class Rewrite:
    text: str
    uniforms: set[str] = field(default_factory=set)
    initialized_uniforms: set[str] = field(default_factory=set)


def statements(text: str) -> Iterator[re.Match[str]]:
    """Matches in a copy of `text` whose directives are blanked."""
    return STATEMENT.finditer(DIRECTIVE.sub(lambda directive: re.sub(".", "\0", directive[0]), text))


def rewrite(text: str, block_layout: str = "") -> Rewrite:
    """`block_layout` is for the blocks that name no standard one."""
    result = Rewrite(text)
    bindings = count(FIRST_FREE_BINDING)
    edits = [edit for statement in statements(text) for edit in _edits(statement, bindings, result, block_layout)]
    locations = (f"layout(location = {number}) " for number in count(FIRST_FREE_LOCATION, LOCATIONS_EACH))
    edits += [edit for statement in statements(text) for edit in _placements(statement, locations)]
    pieces = []
    done = 0
    for start, end, new in sorted(edits):
        pieces += [text[done:start], new, "\n" * text.count("\n", start, end)]
        done = end
    result.text = "".join([*pieces, text[done:]])
    return result


def _placements(statement: re.Match[str], locations: Iterator[str]) -> Iterator[tuple[int, int, str]]:
    """A declaration of several inputs or outputs becomes one for each, since a location is for one."""
    declared = LAYOUT.sub(lambda layout: " " * len(layout[0]), statement[0])
    if not VARYING.match(declared) or re.search(r"\blocation\s*=|\bgl_", statement[0]):
        return
    start = statement.start()
    yield start, start, next(locations)
    type = " ".join(re.findall(r"\w+", re.split(r"[,\[]", declared)[0])[:-1])
    for comma in re.finditer(",", declared):
        yield start + comma.start(), start + comma.end(), f"; {next(locations)}{type} "


def _edits(
    statement: re.Match[str], bindings: Iterator[int], result: Rewrite, block_layout: str
) -> Iterator[tuple[int, int, str]]:
    """For a `uniform` or a `buffer`: each edit's start, end and new text. It notes loose uniforms in `result`."""
    text = statement.string
    (start, end) = statement.span()
    storage = STORAGE.search(text, start, end)
    if storage is None:
        return
    layouts = list(LAYOUT.finditer(text, start, end))
    qualifiers = {word for layout in layouts for word in re.findall(r"\w+", layout[0])}
    declared = LAYOUT.sub("", text[storage.end() : end])
    is_block = text.startswith("{", end) and not re.search(r"=|\bstruct\b", declared)

    if counter := re.compile(r"\batomic_uint\b").search(text, storage.end(), end):
        if not text[counter.end() : end].strip():  # it only sets the default offset
            yield start, end + 1, ""
            return
        binding = next(bindings)
        yield start, counter.end(), f"layout(std430, binding = {binding}) buffer AtomicCounter{binding} {{ uint"
        yield end, end, "; }"
    elif is_block or not declared.strip() or "binding" in qualifiers or OPAQUE.search(declared):
        # Where layouts disagree the last one counts, so a binding that a macro gives is kept.
        if declared.strip() and qualifiers.isdisjoint(("binding", "push_constant", "buffer_reference")):
            yield start, start, f"layout(binding = {next(bindings)}) "
        if block_layout and is_block and qualifiers.isdisjoint(("std140", "std430")):
            yield start, start, f"layout({block_layout}) "
        for layout in layouts:
            for packing in re.compile(r"\b(shared|packed)\b").finditer(text, *layout.span()):
                yield *packing.span(), block_layout or ("std430" if storage[1] == "buffer" else "std140")
    elif storage[1] == "uniform":
        yield from ((*match.span(), "") for match in (storage, *layouts))
        for declarator in _outermost(text, storage.end()).split(","):
            name, equals, _ = declarator.partition("=")
            for found in NAME_AT_END.findall(name):
                result.uniforms.add(found)
                if equals:
                    result.initialized_uniforms.add(found)


def _outermost(text: str, start: int) -> str:
    """The declaration from `start` to its semicolon, without what lies in brackets of any kind."""
    kept = []
    depth = 0
    for index in range(start, len(text)):
        character = text[index]
        if character == ";" and depth <= 0:
            break
        depth += (character in "([{") - (character in ")]}")
        kept.append(character if depth == 0 and character not in ")]}" else " ")
    return "".join(kept)
