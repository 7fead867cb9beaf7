import re
import shlex
from pathlib import Path


def test_the_tutorial_does_what_it_says(command, root):
    blocks = re.findall(r"(?s)```(opencl|console)\n(.*?)```", (root / "docs/start/tutorial.md").read_text())
    source, statuses = "", []
    for language, text in blocks:
        if language == "opencl":
            Path("sum.cl").write_text(source := text + source)
        for words, shown in re.findall(r"\$ warpsafe (.*)\n(.*)", text):
            output = command(*shlex.split(words))
            assert shown in output.out
            statuses.append(output.status)
    assert statuses == [1, 0, 0]


def test_the_fixtures_example_passes(root, run_kernel):
    scope = {}
    exec(
        re.search(r"(?s)## pytest\n.*?```python\n(.*?)```", (root / "docs/guides/integrations.md").read_text())[1],
        scope,
    )
    scope["test_scale"](run_kernel)
