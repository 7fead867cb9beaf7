"""The names that a C++ programmer wrote, from the symbols of the Itanium ABI.

It reads namespaces, and template arguments that are numbers, basic types or plain classes. Others become `<...>`.
"""

import re
from collections import Counter
from collections.abc import Iterable

LENGTH = re.compile(r"L?([1-9][0-9]{0,3})")
NUMBER = re.compile(r"L(?:([a-z])|N?(?:[0-9]+[A-Za-z_]\w*?)E?)(n?)([0-9]+)E")
TYPE = re.compile(r"([PKVr]*+)([a-z]|[ST][0-9A-Z]*_)?")
LOCAL = re.compile(r"E(?=([1-9][0-9]{0,2})([A-Za-z_]\w*))")
UNSPOKEN = ("_GLOBAL__N", "_INTERNAL_")  # anonymous namespaces, and nvcc's for what is `static`
BASIC = {
    **{"b": "bool", "c": "char", "a": "signed char", "h": "unsigned char", "s": "short", "t": "unsigned short"},
    **{"i": "int", "j": "unsigned int", "l": "long", "m": "unsigned long", "x": "long long"},
    **{"y": "unsigned long long", "f": "float", "d": "double", "v": "void"},
}
DTYPES = {
    **{"b": "uint8", "c": "int8", "a": "int8", "h": "uint8", "s": "int16", "t": "uint16", "i": "int32", "j": "uint32"},
    **{"x": "int64", "y": "uint64", "f": "float32", "d": "float64"},
}


def source_name(symbol: str) -> str:
    """`_ZN2ns3sumIfLi256EEEvPT_` -> `ns::sum<float, 256>`. What is not mangled stays as it is."""
    if symbol.startswith("_ZZ"):
        return _local_name(symbol)
    if not symbol.startswith("_Z"):
        return symbol
    return _name(symbol)[0] or symbol


def parameter_types(symbol: str) -> list[str]:
    """Of a kernel, such as `*float32`, `uint32`, or `*` for another pointer. Empty if they are not all plain."""
    at = _name(symbol)[1] if symbol.startswith("_Z") else None
    if at is None:
        return []
    types = []
    is_template = "<" in source_name(symbol)
    while at < len(symbol):
        start = TYPE.match(symbol, at)
        if not start:
            return []
        named = (start[2], start.end()) if start[2] else _identifier(symbol, start.end())
        if not named:
            return []
        # A type that came before and is no template's argument is a pointer, or a struct, which PTX makes an array.
        is_pointer = "P" in start[1] or ((start[2] or "").startswith("S") and not is_template)
        dtype = DTYPES.get(start[2], "") if start[1].count("P") < 2 else "uint64"
        types.append(f"*{dtype}" if is_pointer else dtype)
        at = named[1]
    return types


def _name(symbol: str) -> tuple[str, int | None]:
    """With where the parameters start, if that is known."""
    is_nested = symbol.startswith("_ZN")
    at = len("_ZN" if is_nested else "_Z")
    names: list[str] = []
    while (is_nested or not names) and (found := _identifier(symbol, at)):
        name, at = found
        names.append(name)
        while symbol.startswith("B", at) and (tag := _identifier(symbol, at + 1)):
            at = tag[1]
    path = "::".join(name for name in names if not name.startswith(UNSPOKEN))
    if not symbol.startswith("I", at):
        return path, at + is_nested
    arguments, end = _arguments(symbol, at + 1)
    return path + arguments, end and end + is_nested + len("v")


def distinct_names(symbols: Iterable[str]) -> dict[str, str]:
    """By symbol. Those that come out the same are numbered, as in `fill#2`."""
    seen: Counter[str] = Counter()
    names = {}
    for symbol in symbols:
        name = source_name(symbol)
        seen[name] += 1
        names[symbol] = name if seen[name] == 1 else f"{name}#{seen[name]}"
    return names


def _identifier(symbol: str, at: int) -> tuple[str, int] | None:
    if not (length := LENGTH.match(symbol, at)):
        return None
    end = length.end() + int(length[1])
    return symbol[length.end() : end], end


def _local_name(symbol: str) -> str:
    """A function's own variable comes last, with at most a number after it that tells namesakes apart."""
    for length, rest in LOCAL.findall(symbol):
        if len(rest) >= int(length) and re.fullmatch(r"(_+[0-9]+_?)?", rest[int(length) :]):
            return str(rest[: int(length)])
    return symbol


def _arguments(symbol: str, at: int) -> tuple[str, int | None]:
    words = []
    while not symbol.startswith("E", at):
        if number := NUMBER.match(symbol, at):
            truth = {"0": "false", "1": "true"}.get(number[3]) if number[1] == "b" else None
            sign = "-" if number[2] else ""
            word = truth or sign + number[3]
            at = number.end()
        elif found := _identifier(symbol, at):
            word, at = found
        elif symbol[at : at + 1] in BASIC:
            word = BASIC[symbol[at]]
            at = at + 1
        else:
            return "<...>", None
        words.append(word)
    return f"<{', '.join(words)}>", at + 1
