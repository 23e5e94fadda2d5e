"""Charts, findings, a regression check and fleet checks for launchbench results."""

__version__ = "0.3.0"
