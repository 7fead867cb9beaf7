"""Each kernel in the guide to synchronization gets the results in the table that follows it."""

import re
from pathlib import Path

import pytest

import warpsafe

PAGE = (Path(__file__).parents[2] / "docs/guides/synchronization.md").read_text()
KERNEL = re.compile(r"```\w+\n(// (\S+)\n.*?)```\n\n((?:\|[^\n]*\n)*)", re.DOTALL)
KERNELS = {name: (source, table) for source, name, table in KERNEL.findall(PAGE)}
FEATURE_KERNELS = ("atomics.cl", "interlock.frag")  # their table comes before them


def rows(table):
    return [[cell.strip() for cell in line.replace("`", "").split("|")[1:-1]] for line in table.splitlines()[2:]]


def check(folder, name, source):
    (folder / name).write_text(source)
    return warpsafe.check(folder / name).results


def summary(result):
    found = {f"{'warning ' * (each.severity == 'warning')}{each.kind}: {each.cause}" for each in result.findings}
    return ", ".join(sorted(found)) or result.verdict.replace("proved", "pass")


def test_no_kernel_is_overlooked():
    assert PAGE.count("```") == 2 * len(KERNELS)


@pytest.mark.parametrize("name", [name for name in KERNELS if name not in FEATURE_KERNELS])
def test_a_kernel_gets_its_tables_results(tmp_path, name):
    source, table = KERNELS[name]
    claims = {}
    for *without, targets, result in rows(table):
        claims.setdefault("".join(without), {}).update(dict.fromkeys(targets.split(", "), result))
    assert claims
    for without, claimed in claims.items():
        others = claimed.pop("every GPU", None) or claimed.pop("every other GPU", None)
        results = check(tmp_path, name, source.replace(without, ""))
        found = {result.target: summary(result) for result in results if result.target != "cpu"}
        assert found == dict.fromkeys(found, others) | claimed


def test_the_table_of_features_is_what_its_kernels_get(tmp_path):
    table = re.search(r"\| Target \| 64-bit.*\n(\|.*\n)+", PAGE)[0]
    found = {}
    for name in FEATURE_KERNELS:
        for result in check(tmp_path, name, KERNELS[name][0]):
            found.setdefault(result.target, []).append(summary(result))
    assert found == {
        target: ["unsupported" if cell == "no" else "pass" for cell in cells if cell != "n/a"]
        for target, *cells in rows(table)
    }
