"""Lets a file's launches share one compilation, unless they give it values that its front end looks at."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import fields, replace

from warpsafe.frontends import read_builds
from warpsafe.frontends.builds import Builds
from warpsafe.frontends.compilers import Compilers
from warpsafe.frontends.source import Source


class WatchedValues(Mapping[str, str]):
    """Notes which of a launch's values are asked for, such as those of specialization constants."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values
        self._asked: set[str] = set()
        self._was_listed = False

    def __getitem__(self, name: str) -> str:
        self._asked.add(name)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        self._was_listed = True
        return iter(self._values)

    def __len__(self) -> int:
        self._was_listed = True
        return len(self._values)

    def would_answer_alike(self, others: Mapping[str, str]) -> bool:
        if self._was_listed:
            return others == self._values
        return all(others.get(name) == self._values.get(name) for name in self._asked)


class SharedBuilds:
    """Of one file."""

    def __init__(self) -> None:
        self._done: dict[Hashable, list[tuple[WatchedValues, Builds]]] = {}

    def read(self, source: Source, language: str | None, targets: Mapping[str, Compilers]) -> Builds:
        settings = _all_but_values(source), language, tuple(targets.items())
        earlier = self._done.setdefault(settings, [])
        for watched, builds in earlier:
            if watched.would_answer_alike(source.values):
                return builds
        watched = WatchedValues(source.values)
        builds = read_builds(replace(source, values=watched), language, targets)
        earlier.append((watched, builds))
        return builds


def _all_but_values(source: Source) -> Hashable:
    return tuple(getattr(source, each.name) for each in fields(source) if each.compare and each.name != "values")
