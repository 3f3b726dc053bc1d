"""A run's records as Markdown tables."""

from statistics import geometric_mean
from typing import Any

POOL_OFF = "dpops, pool off"
Run = dict[str, Any]


def _times(run: Run, case: str) -> dict[str, float]:
    records = {name: cases[case] for name, cases in run["libraries"].items()}
    return {name: record["seconds"] for name, record in records.items() if "seconds" in record}


def _ratios(run: Run, case: str, ours: str = "dpops") -> tuple[float | None, float | None, str]:
    """How many times faster than dpnp and than the best peer, and that peer's name."""
    times = _times(run, case)
    peers = {name: seconds for name, seconds in times.items() if not name.startswith("dpops")}
    best = min(peers, key=peers.__getitem__, default="")
    over_dpnp, over_best = (peers[n] / times[ours] if n in peers else None for n in ("dpnp", best))
    return over_dpnp, over_best, best


def _factor(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return format(ratio, ".0f" if ratio >= 20 else ".1f" if ratio >= 2 else ".2f")


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(
        "| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)
    )


def _cell(record: dict[str, Any]) -> str:
    if "seconds" in record:
        return f"{record['seconds'] * 1e3:.3g} ±{record['spread'] / 2:.0%}"
    return "wrong" if "wrong result" in record["notes"] else "none"


def _mean_and_worst(ratios: list[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio]
    return f"{_factor(geometric_mean(known))} ({_factor(min(known))})" if known else ""


def summary(run: Run) -> str:
    cases = list(run["libraries"]["dpops"])
    columns = {"× dpnp": ("dpops", 0)} if "dpnp" in run["libraries"] else {}
    columns["× best peer"] = ("dpops", 1)
    if POOL_OFF in run["libraries"]:
        columns["× best peer, pool off"] = (POOL_OFF, 1)
    groups: dict[str, list[str]] = {}
    for case in cases:
        groups.setdefault(case.split(":")[0], []).append(case)
    rows = []
    for name, own in (groups | {"all": cases}).items():
        means = [
            _mean_and_worst([_ratios(run, case, side)[at] for case in own])
            for side, at in columns.values()
        ]
        near = sum((_ratios(run, case)[1] or 0) >= 0.9 for case in own)
        rows.append([name, *means, f"{near} of {len(own)}"])
    return table(["Geometric mean (worst)", *columns, "At 0.9× or more"], rows)


def _costs(records: dict[str, Any]) -> dict[str, float]:
    """How many times as long each awkward form takes as its plain one."""
    return {
        case: record["seconds"] / records[record["plain"]]["seconds"]
        for case, record in records.items()
        if record["plain"] in records
    }


def _cost_summary(records: dict[str, Any], costs: dict[str, float]) -> str:
    kinds: dict[str, list[float]] = {}
    for case, cost in costs.items():
        kinds.setdefault(records[case]["kind"], []).append(cost)
    rows = [
        [kind, str(len(own)), f"{geometric_mean(own):.2f} ({max(own):.2f})"]
        for kind, own in kinds.items()
    ]
    return table(["Form", "Cases", "Times as long as the plain form"], rows)


def tables(run: Run) -> str:
    libraries, rows = run["libraries"], []
    for case, record in libraries["dpops"].items():
        share = record["bytes"] / record["seconds"] / run["copy_bytes_per_second"]
        cells = [_cell(cases[case]) for cases in libraries.values()]
        rows.append([case, *cells, _factor(_ratios(run, case)[1]), f"{share:.0%}"])
    rate = run["copy_bytes_per_second"] / 1e9
    copy = f"Suite {run['suite']} on {run['device']}; a warm copy moves {rate:.0f} GB/s."
    if ":" in run["suite"]:  # A drawn suite lists its worst cases first.
        rows.sort(key=lambda row: float(row[-2] or "inf"))
    header = ["Case, ms", *libraries, "× best peer", "Of copy"]
    if run["suite"] == "programs":
        header[-1] = "In dpops, dpnp and Python"
        for row, record in zip(rows, libraries["dpops"].values(), strict=True):
            row[-1] = ", ".join(f"{seconds * 1e3:.3g}" for seconds in record["split"].values())
    summaries = [summary(run)]
    if costs := _costs(libraries["dpops"]):
        header[-1] = "Times as long as the plain form"
        for row in rows:
            row[-1] = _factor(costs.get(row[0]))
        summaries.append(_cost_summary(libraries["dpops"], costs))
    return "\n\n".join((copy, table(header, rows), *summaries))
