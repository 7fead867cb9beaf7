"""Declares, in Slang, what Direct3D's compilers accept and Slang does not.

Each part costs time to compile, so a source gets those that Slang's complaints about it call for.
"""

import os
import re
from collections.abc import Iterator
from itertools import combinations, permutations, product

SIZES = (2, 3, 4)
SHAPES = ("", *"1234", *(f"{rows}x{columns}" for rows, columns in product("1234", repeat=2)))
# A type of minimum precision takes 32 bits in a buffer, and a GPU may compute with them all.
WIDE = {"min16float": "float", "min10float": "float", "min16int": "int", "min12int": "int", "min16uint": "uint"}
NARROW = {"float": "half", "int": "int16_t", "uint": "uint16_t"}
OLD_SAMPLERS = ("sampler", "sampler1D", "sampler2D", "sampler3D", "samplerCUBE")
UNSIGNED = re.compile(r"\bunsigned[ \t]+int")
UNDEFINED = re.compile(r"undefined identifier '(\w+)'")
SHAPED = re.compile(r"(.*?)([1-4](?:x[1-4])?)?")
MISMATCH = re.compile(
    r"expected an expression of type .*got '(vector|matrix)<|no overload .*vector<|implicitly cast from .*vector<"
)
NO_OVERLOAD = re.compile(r"no overload for '(\w+)' applicable to arguments of type \((.*)\)")
WANTED_OPERATOR = re.compile(r"no overload for '([^\w']+)'")
BODILESS_OPERATOR = re.compile(r"unresolved external symbol '\w*?((?:_[0-9A-F]{2}x)+)")  # in its characters' codes
ARGUMENT = re.compile(r"vector<(\w+),(\d)>|(\w+)")
MENDABLE = re.compile(r"^error(.*(?:l-value|const requires static).*)\n *--> (.*):(\d+):(\d+)", re.MULTILINE)
INDEX = re.compile(r"\[((?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*\])*\])++)\]")
FIRST_INDEX = re.compile(rf"{INDEX.pattern}(?:\.\w*|{INDEX.pattern})*\s*$")  # of what is assigned
MATRIX = re.compile(r"got 'matrix<\w+,([2-4]),([2-4])>")
TWICE = re.compile(r"already has a body|redeclaration|redefinition|conflicting declaration|ambiguous call")

NUMBER, INTEGER = "__BuiltinArithmeticType", "__BuiltinIntegerType"
HALF = "float16_t"  # since `half` may be a macro
SCALARS = ("bool", "int", "uint", "int64_t", "uint64_t", HALF, "float", "double")
COMMON = ("int", "uint", "float", HALF)
OPERATORS = {**dict.fromkeys("+-*/", NUMBER), **dict.fromkeys(("%", "&", "|", "^", "<<", ">>"), INTEGER)}
COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")
PARTWISE = ("min", "max", "clamp", "lerp", "pow", "step", "smoothstep", "fmod", "atan2", "mad", "reflect", "ldexp")
TO_SCALAR = ("dot", "distance")
COST = 2000  # of each part that a conversion drops; any conversion of Slang's own costs less


def respelled(text: str) -> str:
    return UNSIGNED.sub(lambda found: "uint".rjust(len(found[0])), text)


def aliases(log: str, *, has_wide_halves: bool) -> dict[str, str]:
    """The families of types that are missing. They have 16 bits if a source has overloads for both widths."""
    missing = UNDEFINED.findall(log)
    is_narrow = bool(TWICE.search(log))
    named = {found[1] for name in missing if (found := SHAPED.fullmatch(name))}
    families = {name: NARROW[type] if is_narrow else type for name, type in WIDE.items() if name in named}
    if "dword" in named:
        families["dword"] = "uint"
    if has_wide_halves and not is_narrow:
        families["half"] = "float"
    types = {name + shape: type + shape for name, type in families.items() for shape in SHAPES}
    return types | {name: "SamplerState" for name in missing if name in OLD_SAMPLERS}


def mended(text: str, file: str, log: str) -> str:
    """Where Slang complains, an index becomes a `uint`, and a global `const` the uniform that it is."""
    lines = text.split("\n")
    found = ((int(line), int(column), title, path) for title, path, line, column in MENDABLE.findall(log))
    for number, column, title, path in sorted(set(found), reverse=True):
        if os.path.realpath(path) == file and number <= len(lines):
            mend = _with_whole_index if "l-value" in title else _without_const
            lines[number - 1] = mend(lines[number - 1], column - 1)
    return "\n".join(lines)


def _with_whole_index(line: str, at: int) -> str:
    index = INDEX.match(line, at) or FIRST_INDEX.search(line, 0, at)
    if not index or index[1].startswith("uint("):
        return line
    return f"{line[: index.start(1)]}uint({index[1]}){line[index.end(1) :]}"


def _without_const(line: str, at: int) -> str:
    return re.sub(r"\bconst\b(?=[^;]*$)", " " * len("const"), line[:at]) + line[at:]


def truncations(log: str) -> Iterator[str]:
    """A vector or matrix that is too long gives its first parts."""
    if MISMATCH.search(log):
        yield from _conversions()
        coded = (bytes.fromhex(re.sub("[_x]", "", codes)) for codes in BODILESS_OPERATOR.findall(log))
        used = {*WANTED_OPERATOR.findall(log), *(each.decode(errors="replace") for each in coded)}
        # A body takes long to compile, so an operator gets one once it is known to be used.
        yield from (f"{head} {{ {body} }}" if name in used else f"{head};" for name, head, body in _operators())
    for rows, columns in sorted(set(MATRIX.findall(log))):
        yield from _for_matrix(int(rows), int(columns))
    for name, listed in NO_OVERLOAD.findall(log):
        if name in (*PARTWISE, *TO_SCALAR):
            spelled = listed.replace("half", HALF)
            yield _intrinsic(name, [(x or alone, int(size or 1)) for x, size, alone in ARGUMENT.findall(spelled)])


def _conversions() -> Iterator[str]:
    for short, long in combinations(SIZES, 2):
        cost = COST * (long - short)
        first = _first("v", short)
        yield (
            f"extension<T : {NUMBER}> vector<T, {short}> {{"
            f" __implicit_conversion({cost}) __init(vector<T, {long}> v) {{ this = {first}; }} }}"
        )
        for to, of in permutations(COMMON, 2):
            yield (
                f"extension vector<{to}, {short}> {{ __implicit_conversion({cost + COST // 2})"
                f" __init(vector<{of}, {long}> v) {{ this = vector<{to}, {short}>({first}); }} }}"
            )
    for to, of, long in product(SCALARS, COMMON, SIZES):
        cost = 2 * COST * long
        if to != of:
            cost += COST // 2
        head = f"__implicit_conversion({cost}) __init(vector<{of}, {long}> v)"
        yield f"extension {to} {{ {head} {{ this = {to}(v.x); }} }}"


def _operators() -> Iterator[tuple[str, str, str]]:
    """Each with its head and its body. Without them, Slang might cut one side down to a scalar."""
    for left, right in permutations(SIZES, 2):
        size = min(left, right)
        parameters = f"(vector<T, {left}> a, vector<T, {right}> b)"
        a = _first("a", size)
        b = _first("b", size)
        for operator, kind in (OPERATORS | dict.fromkeys(COMPARISONS, NUMBER)).items():
            result = f"vector<{'bool' if operator in COMPARISONS else 'T'}, {size}>"
            yield operator, f"{result} operator {operator} <T : {kind}>{parameters}", f"return {a} {operator} {b};"
    for (short, long), (operator, kind) in product(combinations((1, *SIZES), 2), OPERATORS.items()):
        target = _shaped("T", short)
        head = f"{target} operator {operator}= <T : {kind}>(inout {target} a, vector<T, {long}> b)"
        yield f"{operator}=", head, f"a = a {operator} {_first('b', short)}; return a;"


def _for_matrix(rows: int, columns: int) -> Iterator[str]:
    real = "T : __BuiltinFloatingPointType"
    own = f"matrix<T, {rows}, {columns}>"
    for fewer, narrower in product(range(2, rows + 1), range(2, columns + 1)):
        if dropped := rows + columns - fewer - narrower:
            yield (
                f"extension<{real}> matrix<T, {fewer}, {narrower}> {{ __implicit_conversion({COST * dropped})"
                f" __init({own} m) {{ for (int row = 0; row < {fewer}; row++)"
                f" this[row] = {_first('m[row]', narrower)}; }} }}"
            )
    for size in SIZES:
        if size != columns:
            least = min(size, columns)
            product_ = f"mul((matrix<T, {rows}, {least}>)m, {_first('v', least)})"
            yield f"vector<T, {rows}> mul<{real}>({own} m, vector<T, {size}> v) {{ return {product_}; }}"
        if size != rows:
            least = min(size, rows)
            product_ = f"mul({_first('v', least)}, (matrix<T, {least}, {columns}>)m)"
            yield f"vector<T, {columns}> mul<{real}>(vector<T, {size}> v, {own} m) {{ return {product_}; }}"


def _intrinsic(name: str, arguments: list[tuple[str, int]]) -> str:
    """Of the arguments' scalar types and sizes."""
    sizes = {size for _, size in arguments} - {1}
    if len(sizes) < 2 or any(scalar not in SCALARS for scalar, _ in arguments):
        return ""
    least = min(sizes)
    widest = max((scalar for scalar, _ in arguments), key=SCALARS.index)
    parameters = (f"{_shaped(scalar, size)} a{at}" for at, (scalar, size) in enumerate(arguments))
    cut = (_first(f"a{at}", least) if size > 1 else f"a{at}" for at, (_, size) in enumerate(arguments))
    result = _shaped(widest, 1 if name in TO_SCALAR else least)
    return f"{result} {name}({', '.join(parameters)}) {{ return {name}({', '.join(cut)}); }}"


def _shaped(scalar: str, size: int) -> str:
    return f"vector<{scalar}, {size}>" if size > 1 else scalar


def _first(vector: str, count: int) -> str:
    return f"{vector}.{'xyzw'[:count]}"
