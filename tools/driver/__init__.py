"""The host's half of a call on Intel's driver, which scripts/intel-driver runs with no GPU."""
