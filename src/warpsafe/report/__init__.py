"""Faults -> findings in the user's own names -> text, JSON, SARIF and HTML."""
