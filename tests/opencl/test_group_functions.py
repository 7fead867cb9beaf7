"""The rules of functions that a whole workgroup calls together."""

import pytest

import warpsafe

COPY = "async_work_group_copy"


def check(body):
    source = f"""kernel void k(global int *in, global int *out) {{
        local int tile[16]; int i = get_local_id(0); event_t e[2];
        {body}
    }}"""
    return warpsafe.check(source, groups=1, group_size=8, targets="amd-gcn")


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        (f"e[0] = {COPY}(tile, in, i == 5 ? 4 : 8, 0); wait_group_events(1, e);", 3, f"lane 5 calls `{COPY}`"),
        (f"e[0] = {COPY}(tile, in + i / 7, 8, 0); wait_group_events(1, e);", 3, f"lane 7 calls `{COPY}`"),
        ("e[0] = async_work_group_strided_copy(tile, in, 8, 1 + i, 0); wait_group_events(1, e);", 3, "strided"),
        (
            f"e[0] = {COPY}(tile, in, 8, 0); e[1] = {COPY}(tile + 8, in, 8, 0);"
            "wait_group_events(1, e + i % 2); wait_group_events(1, e + 1 - i % 2);",
            3,
            "calls `wait_group_events`",
        ),
        (f"{COPY}(tile, in, 8, 0); barrier(CLK_LOCAL_MEM_FENCE); out[i] = 1;", 4, "without waiting"),
        (f"e[0] = {COPY}(tile, in, 8, 0); {COPY}(tile + 8, in, 8, 0); wait_group_events(1, e);", 4, "without waiting"),
        ("out[i] = work_group_broadcast(i, i);", 3, "calls `work_group_broadcast`"),
        ("out[i] = work_group_broadcast(i, 8);", 3, "does not have"),
    ],
)
def test_a_broken_rule_is_named(body, line, words):
    (finding,) = check(body).findings
    assert (finding.cause, finding.severity, finding.locations[0].line) == ("group-misuse", "error", line)
    assert words in finding.message


@pytest.mark.parametrize(
    "body",
    [
        f"e[0] = {COPY}(tile, in, 8, 0); {COPY}(tile + 8, in, 8, e[0]); wait_group_events(1, e); out[i] = tile[i];",
        f"e[0] = {COPY}(tile, in, 8, 0); e[1] = {COPY}(tile + 8, in, 8, 0); wait_group_events(2, e);",
        f"event_t f = 0; for (int n = 0; n < 99; n++) {{ f = {COPY}(tile, in, 8, f); wait_group_events(1, &f); }}",
        f"e[0] = {COPY}(tile, in, 8, 0);"
        f"for (int n = 1; n < 100; n++) {{ e[n % 2] = {COPY}(tile + n % 2 * 8, in, 8, 0);"
        "wait_group_events(1, e + 1 - n % 2); } wait_group_events(1, e + 1);",
        f"event_t es[70]; for (int n = 0; n < 70; n++) es[n] = {COPY}(tile, in, 0, 0); wait_group_events(70, es);",
        "event_t none = 0; wait_group_events(1, &none);",
    ],
    ids=["shared event", "list", "reused event", "double buffer", "many events", "no copy"],
)
def test_copies_that_are_waited_for_are_clean(body):
    report = check(body)
    assert (report.findings, report.results[0].verdict) == ((), "proved")


def test_an_access_before_the_wait_races_with_the_copy():
    (finding,) = check(f"e[0] = {COPY}(tile, in, 8, 0); out[i] = tile[i]; wait_group_events(1, e);").findings
    assert finding.kind == "data-race"
