import re


def test_the_fixtures_example_passes(root, run_kernel):
    scope = {}
    exec(
        re.search(r"(?s)## pytest\n.*?```python\n(.*?)```", (root / "docs/guides/integrations.md").read_text())[1],
        scope,
    )
    scope["test_scale"](run_kernel)
