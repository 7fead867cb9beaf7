"""Finds broken loops in AMD assembly: listing -> instructions -> loops -> trips on symbols -> findings."""
