name: Wheels

on:
  push: { branches: [main], tags: ["v*"] }
  pull_request:
  workflow_dispatch:

permissions: { contents: read }

concurrency:
  group: wheels-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # pyproject.toml says which wheels are built. Each is installed, and tested by tests/installed.py.
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-26, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-python@v6
        with: { python-version: "3.13" }
      - run: python -m pip install "cibuildwheel~=4.4"
      - run: python -m cibuildwheel --output-dir wheelhouse
      - uses: actions/upload-artifact@v5
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl

  types:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - run: python -m pip install ".[dev]"
        env: { WARPSAFE_CORE_CFLAGS: -O0 }
      - run: python -m mypy --platform win32 && python -m mypy --platform darwin

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: ./
        with: { paths: examples/cures/spin_lock.cl }
      - id: mistake
        uses: ./
        with: { paths: examples/mistakes/spin_lock.cl }
        continue-on-error: true
      - env: { OUTCOME: "${{ steps.mistake.outcome }}" }
        run: test "$OUTCOME" = failure && grep -q divergent-spin warpsafe.sarif
