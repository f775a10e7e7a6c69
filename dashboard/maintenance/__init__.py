"""Looking after an installation: backups, restores, upgrades, `signbook doctor` and clean-up."""
