"""The host's half of a call on Intel's driver, which tools/intel-driver runs with no GPU."""
