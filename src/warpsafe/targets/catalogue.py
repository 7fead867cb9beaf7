"""The built-in targets, and which of them a card or chip belongs to."""

import os
import re
from functools import cache
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.ir import Language
from warpsafe.targets.loader import Target, load_target

FOLDER = Path(__file__).with_name("families")
# Checked unless targets are named, in the order of a report. Any other file in the folder is checked only by name.
DEFAULT_FAMILIES = (
    "nvidia-pascal",
    "nvidia-volta",
    "amd-terascale",
    "amd-gcn",
    "amd-rdna",
    "intel",
    "apple",
    "mali",
    "adreno",
    "cpu",
)
FAMILIES = (*DEFAULT_FAMILIES, *sorted({file.stem for file in FOLDER.glob("*.toml")}.difference(DEFAULT_FAMILIES)))


def all_targets() -> list[Target]:
    return [_family(name) for name in FAMILIES]


def hardware_targets(language: Language) -> list[Target]:
    return [target for target in all_targets() if target.is_hardware and target.runs(language)]


def default_targets(language: Language = Language.OPENCL) -> list[Target]:
    return [target for target in hardware_targets(language) if target.name in DEFAULT_FAMILIES]


def find_target(name: str | os.PathLike[str]) -> Target:
    """A family by its name or by one of its cards or chips, or the target in a TOML file."""
    if is_file_name(name):
        return load_target(Path(name))
    words = _words(str(name))
    for family in FAMILIES:
        if words.replace(" ", "") == family.replace("-", ""):
            return _family(family)
    matches = [target for target in all_targets() if _names_card(target, words)]
    if len(matches) > 1:
        families = " or ".join(target.name for target in matches)
        raise InputError(f"the target {name!r} could be {families}; name its maker or its family")
    if not matches:
        raise InputError(f"unknown target {name!r}; {_suggest(words)}`warpsafe targets` lists the families")
    return matches[0].for_card(words)


def is_file_name(name: str | os.PathLike[str]) -> bool:
    return not isinstance(name, str) or name.lower().endswith(".toml")


@cache
def _family(name: str) -> Target:
    return load_target(FOLDER / f"{name}.toml")


def _words(name: str) -> str:
    """`Intel(R) Arc(TM) A770` -> `intel arc a 770`."""
    return " ".join(re.findall(r"[a-z]+|[0-9]+", re.sub(r"\((r|tm)\)", " ", name.lower())))


def _names_card(target: Target, words: str) -> bool:
    """A card is its maker's words, one of the series, and then any suffix (`Ti`, `XT`, `16 GB`)."""
    pattern = f"(?:(?:{'|'.join(target.vendors)}) )*(?:{'|'.join(target.series)})"
    return bool(target.series and re.match(pattern.replace(" ", " ?") + r"\b", words))


def _suggest(words: str) -> str:
    from difflib import get_close_matches

    if makers := [target.name for target in all_targets() if words in target.vendors]:
        return f"did you mean {' or '.join(makers)}? "
    known = {_words(name): name for target in all_targets() for name in (target.name, *target.cards)}
    nearest = [known[match] for match in get_close_matches(words, known, cutoff=0.55)]
    return f"did you mean {' or '.join(nearest)}? " if nearest else ""
