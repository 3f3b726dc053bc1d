"""The host's side of kernels/common/teams.py: runs of bytes that no wide word divides."""

from typing import Any

from dpops._core.builder import Builder
from dpops._core.launch import launch
from dpops._core.layout import ceil_div
from dpops._core.manifest import CONSTANTS

_ITEM_BYTES: int = CONSTANTS["team_item_bytes"]
_GROUP_SIZE: int = CONSTANTS["group_size"]
_SMALLEST_TEAM: int = CONSTANTS["smallest_team"]


def suits_teams(builder: Builder, word_bytes: int, run_bytes: int) -> bool:
    return builder.on_gpu and word_bytes < 8 and run_bytes >= word_bytes * builder.tuning.team_words


def launch_teams(
    builder: Builder, family: str, rows: int, row_bytes: int, run_bytes: int, /, **arguments: Any
) -> None:
    """A team is as large as a run needs, and owns a part of a row."""
    items = min(max(ceil_div(run_bytes, _ITEM_BYTES), _SMALLEST_TEAM), _GROUP_SIZE)
    item_bits = (items - 1).bit_length()
    parts = ceil_div(row_bytes, _ITEM_BYTES << item_bits)
    share = _GROUP_SIZE >> item_bits
    launch(builder, family, rows * parts, share=share, teams=(item_bits, parts), **arguments)
