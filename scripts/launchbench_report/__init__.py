"""Charts, findings, a regression gate and fleet checks for launchbench results."""
