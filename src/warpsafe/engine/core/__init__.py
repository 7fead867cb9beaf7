"""The compiled core: typed Python that the build turns into C. It does not run uncompiled.

`tools/cython_sources.py` says how annotations become C types, and the modules one, `compiled`.
`scheduler` runs a whole launch, and `steps` runs one group for the exhaustive search.
docs/contributing/architecture.md has more.
"""
