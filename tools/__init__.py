"""Stand-ins for the Intel GPU that this project does not have. See docs/simulators.md."""
