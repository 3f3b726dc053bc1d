"""The shipped GPU kernels on an NVIDIA card, to test and tune them under real concurrency.

A measuring instrument, not a back end: it is not in the wheel and has no kernels of its own.
"""

from pathlib import Path

PTX_FOLDER = Path(__file__).resolve().parents[2] / "build" / "standin"
