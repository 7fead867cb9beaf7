"""Listings in the tests carry their answer: a faulty line ends in `; <- KIND`."""

import re

from warpsafe.audit.auditor import audit


def errors(text):
    results = audit("test.s", text)
    assert [result.reason for result in results if result.reason] == []
    findings = (finding for result in results for finding in result.findings if finding.severity == "error")
    return {(finding.kind, finding.locations[0].line) for finding in findings}


def marked(text):
    lines = enumerate(text.split("\n"), 1)
    return {(match[1], number) for number, line in lines if (match := re.search(r"; <- ([\w-]+)", line))}


def assert_as_marked(text):
    assert errors(text) == marked(text), text
