"""Launching teams (kernels/common/teams.py), which copy spans that no wide word divides."""

from typing import Any

from dpops._core.builder import Builder
from dpops._core.launch import launch
from dpops._core.layout import ceil_div
from dpops._core.manifest import CONSTANTS

_ITEM_BYTES: int = CONSTANTS["team_item_bytes"]
_GROUP_SIZE: int = CONSTANTS["group_size"]
_SMALLEST_TEAM: int = CONSTANTS["smallest_team"]


def suits_teams(builder: Builder, word_bytes: int, span_bytes: int) -> bool:
    is_long = span_bytes >= word_bytes * builder.tuning.team_words
    return builder.on_gpu and word_bytes < 8 and is_long


def launch_teams(
    builder: Builder, family: str, rows: int, row_bytes: int, span_bytes: int, /, **arguments: Any
) -> None:
    """A team has enough items for one contiguous span, up to a group, and copies part of a row."""
    items = min(max(ceil_div(span_bytes, _ITEM_BYTES), _SMALLEST_TEAM), _GROUP_SIZE)
    item_bits = (items - 1).bit_length()
    parts = ceil_div(row_bytes, _ITEM_BYTES << item_bits)
    teams = {"item_bits": item_bits, "parts": parts}
    launch(builder, family, rows * parts, share=_GROUP_SIZE >> item_bits, teams=teams, **arguments)
