"""Finds broken loops in AMD assembly: listing -> instructions -> loops -> trips on symbols -> findings."""

from warpsafe.audit.auditor import audit

__all__ = ["audit"]
