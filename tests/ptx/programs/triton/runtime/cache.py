from pathlib import Path
from types import SimpleNamespace


def put(name, text):
    Path(name).write_text(text)


def get_cache_manager(key):
    return SimpleNamespace(get_file=str)
