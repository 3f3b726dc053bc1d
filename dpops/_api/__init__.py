"""The public functions: each finds or makes its plan, and has it run."""
