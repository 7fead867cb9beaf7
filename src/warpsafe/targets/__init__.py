"""The modelled GPU families. Each is a TOML file, and each fact in it carries its source."""

from warpsafe.targets.catalogue import all_targets, default_targets, find_target, hardware_targets
from warpsafe.targets.loader import Fact, Section, Target
from warpsafe.targets.model import Feature, Lanes, Progress, Staleness, Subgroups, Traits

__all__ = [
    "Fact",
    "Feature",
    "Lanes",
    "Progress",
    "Section",
    "Staleness",
    "Subgroups",
    "Target",
    "Traits",
    "all_targets",
    "default_targets",
    "find_target",
    "hardware_targets",
]
