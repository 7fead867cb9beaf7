"""Python runs this as it starts, since `warpsafe run` puts its folder on PYTHONPATH."""

import sys
from importlib import import_module, util
from pathlib import Path


def _start() -> None:
    folder = Path(__file__).parent
    sys.path[:] = [entry for entry in sys.path if Path(entry) != folder]

    spec = util.spec_from_file_location("warpsafe_capture", folder.with_name("capture") / "__init__.py")
    assert spec and spec.loader
    capture = sys.modules[spec.name] = util.module_from_spec(spec)
    spec.loader.exec_module(capture)
    capture.install()

    # The environment's own sitecustomize, which this one hides.
    this = sys.modules.pop(__name__)
    if util.find_spec(__name__):
        import_module(__name__)
    sys.modules.setdefault(__name__, this)


_start()
