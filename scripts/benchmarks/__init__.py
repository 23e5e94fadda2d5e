"""Measures launchbench itself: against its own targets, and beside other tools."""
