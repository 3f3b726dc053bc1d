"""From Python to the shipped SPIR-V and its manifest."""
