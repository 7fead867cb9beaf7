"""Builds one of kernels/ for a device, and launches it with no more tries than the device can afford."""

from collections.abc import Callable
from pathlib import Path
from string import Template
from time import perf_counter
from typing import NamedTuple

import numpy as np

from warpsafe.device.apis.base import Device, Words

STRIDE = 32  # each word has a cache line of 128 bytes to itself
WORDS = ("TRIES", "ZERO", "VARIANT", "RESULT", "UNDECIDED", "SCRATCH")
COMMON = f"""
#define AT(word) ({STRIDE}u * (word))
#define READ(word) ADD(word, zero)
#define WAIT(seen, read) do {{ seen = (read); }} while (seen == 0u && (tries -= min(tries, 1u)) != 0u)
"""
OPENING = "uint tries = ADD(TRIES, 0u), zero = ADD(ZERO, 0u);\n"

FEWEST_TRIES, MOST_TRIES = 1 << 8, 1 << 26
PATIENCE = 0.1  # seconds; drivers reset a GPU after about two
REPEATS = 3  # of the longest launch, since a first one includes compiling, and a busy host can delay any


class Answer(NamedTuple):
    result: int
    is_undecided: bool


def source_of(template: str, name: str, group_size: int, option: str = "") -> str:
    values = {**{word: f"{number}u" for number, word in enumerate(WORDS)}, "GROUP_SIZE": f"{group_size}u"}
    values |= {"LOCAL_SIZE": str(group_size)} | ({option.upper().replace(" ", "_"): "1"} if option else {})
    defines = "".join(f"#define {macro} {value}\n" for macro, value in values.items()) + COMMON
    body = OPENING + (Path(__file__).with_name("kernels") / f"{name}.h").read_text(encoding="utf-8")
    return Template(template).substitute(defines=defines, body=body)


def initial_words(tries: int, variant: int, scratch: int) -> Words:
    words = np.zeros((len(WORDS) + scratch, STRIDE), np.uint32)
    words[WORDS.index("TRIES"), 0], words[WORDS.index("VARIANT"), 0] = tries, variant
    return words.ravel()


def answer_in(words: Words) -> Answer:
    return Answer(int(words[STRIDE * WORDS.index("RESULT")]), bool(words[STRIDE * WORDS.index("UNDECIDED")]))


class Kernel:
    def __init__(self, device: Device, name: str, group_size: int, option: str = "") -> None:
        self._launch = device.compile(source_of(device.template, name, group_size, option), group_size)

    def run(self, groups: int = 1, *, tries: int = FEWEST_TRIES, variant: int = 0, scratch: int = 16) -> Answer:
        return answer_in(self._launch(initial_words(tries, variant, scratch), groups))

    def persist(
        self, is_enough: Callable[[Answer], bool], groups: int = 1, *, variant: int = 0, scratch: int = 16
    ) -> list[Answer]:
        """Doubles the tries until an answer is enough, or a launch keeps taking longer than PATIENCE."""
        answers: list[Answer] = []
        tries, long_launches = FEWEST_TRIES, 0
        while long_launches < REPEATS and not (answers and is_enough(answers[-1])):
            start = perf_counter()
            answers.append(self.run(groups, tries=tries, variant=variant, scratch=scratch))
            if perf_counter() - start > PATIENCE or tries >= MOST_TRIES:
                long_launches += 1
            else:
                tries, long_launches = 2 * tries, 0
        return answers
