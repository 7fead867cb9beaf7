"""Explores every execution of a small launch, and answers with a proof or a short failure."""
