"""What a project says about its kernels, in source comments and in warpsafe.toml."""

from warpsafe.project.comments import launches_in
from warpsafe.project.config import Config, find_config
from warpsafe.project.plan import Plan, StrPath

__all__ = ["Config", "Plan", "StrPath", "find_config", "launches_in"]
