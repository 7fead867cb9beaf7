"""Reads the TOML files that users write. A reader returns a value, or raises a ValueError that says what it wanted."""

import re
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file, require_regular, require_utf8

LARGEST_NUMBER = (1 << 31) - 1
Loaded = TypeVar("Loaded")


def load(path: Path, what: str, version: int, build: Callable[[dict[str, Any]], Loaded]) -> Loaded:
    try:
        require_regular(path)
        content = read_file(path)
        require_utf8(path, content)
        data = _parse(decoded(content).replace("\r\n", "\n"))
        if "format" not in data:
            raise ValueError(f"a {what} starts with `format = {version}`")
        if data["format"] != version:
            raise ValueError(f"it has format {data['format']!r}, and this version of warpsafe reads format {version}")
        return build(data)
    except RecursionError:
        raise InputError(f"{path}: its values are nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        if place and "\N{NO-BREAK SPACE}" in text.split("\n")[int(place[1]) - 1]:
            raise ValueError(f"line {place[1]} has a no-break space (U+00A0); replace it with a plain one") from None
        raise


def check_keys(table: Any, where: str, known: Collection[str], required: Collection[str] = ()) -> None:
    if not isinstance(table, dict):
        raise ValueError(f"{where} must be a table")
    if unknown := [key for key in table if key not in known]:
        raise ValueError(f"{where} has the unknown key {unknown[0]!r}; its keys are {', '.join(known)}")
    if missing := [key for key in required if key not in table]:
        raise ValueError(f"{where} lacks {', '.join(missing)}")


def read_key(where: str, value: Any, reader: Callable[[Any], Any]) -> Any:
    try:
        return reader(value)
    except ValueError as wanted:
        raise ValueError(f"{where} is {value!r}; expected {wanted}") from None


def read_text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("some text")
    return value


def read_count(value: Any) -> int:
    if type(value) is not int or not 1 <= value <= LARGEST_NUMBER:
        raise ValueError(f"a whole number from 1 to {LARGEST_NUMBER}")
    return value


def list_of(reader: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    def read(values: Any) -> tuple[Any, ...]:
        if not isinstance(values, list) or not values:
            raise ValueError("a list that is not empty")
        return tuple(dict.fromkeys(map(reader, values)))

    return read
