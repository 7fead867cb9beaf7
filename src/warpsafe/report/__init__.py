"""Faults -> findings in the user's own names -> text and JSON."""
