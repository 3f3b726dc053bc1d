"""A run's records as Markdown tables and as the README's chart."""

from pathlib import Path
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
    return (
        ""
        if ratio is None
        else f"{ratio:.0f}"
        if ratio >= 20
        else f"{ratio:.2g}"
        if ratio < 1
        else f"{ratio:.1f}"
    )


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(
        "| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)
    )


def _cell(record: dict[str, Any]) -> str:
    if "seconds" in record:
        return f"{record['seconds'] * 1e3:.3g} ±{record['spread'] / 2:.0%}"
    return "wrong" if "wrong result" in record["notes"] else "none"


def tables(run: Run) -> str:
    libraries, ours = run["libraries"], run["libraries"]["dpops"]
    rows = []
    for case, record in ours.items():
        over_dpnp, over_best, _ = _ratios(run, case)
        share = record["bytes"] / record["seconds"] / run["copy_bytes_per_second"]
        cells = [_cell(cases[case]) for cases in libraries.values()]
        first = f"{record['first_seconds'] * 1e3:.0f}"
        rows.append([case, *cells, _factor(over_dpnp), _factor(over_best), f"{share:.0%}", first])
    header = ["Case, ms", *libraries, "× dpnp", "× best peer", "Of copy", "First call"]

    means = []
    sides = [name for name in ("dpops", POOL_OFF) if name in libraries]
    for operation in dict.fromkeys(case.split(":")[0] for case in ours):
        row = [operation]
        for side in sides:
            ratios = [_ratios(run, case, side) for case in ours if case.startswith(f"{operation}:")]
            for column in (0, 1):
                known = [float(ratio[column] or 0) for ratio in ratios if ratio[column]]
                row.append(_factor(geometric_mean(known) if known else None))
        means.append(row)
    titles = ["× dpnp", "× best peer", "× dpnp, pool off", "× best peer, pool off"]
    copy = f"{run['device']}; a warm copy moves {run['copy_bytes_per_second'] / 1e9:.0f} GB/s."
    summary = table(["Geometric mean", *titles[: 2 * len(sides)]], means)
    return "\n\n".join((copy, table(header, rows), summary))


def draw_chart(run: Run, path: Path) -> None:
    from matplotlib import pyplot  # only this needs it

    cases = list(run["libraries"]["dpops"])
    ratios = [_ratios(run, case) for case in cases]
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "dpops"})
    figure, axes = pyplot.subplots(figsize=(9, 0.42 * len(cases) + 1.2), layout="constrained")
    for column, (label, colour) in enumerate((("dpnp", "#9db7d5"), ("the best peer", "#1f5fa8"))):
        rows = [(row, ratio) for row, ratio in enumerate(ratios) if ratio[column]]
        widths = [float(ratio[column] or 0) for _, ratio in rows]
        places = [row + 0.4 * column - 0.2 for row, _ in rows]
        bars = axes.barh(places, widths, 0.4, color=colour, label=f"against {label}")
        names = [
            f"{_factor(w)}× {r[2] if column else ''}"
            for w, (_, r) in zip(widths, rows, strict=True)
        ]
        axes.bar_label(bars, names, padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.5, 300), ylim=(len(cases) - 0.4, -0.6))
    axes.set_xticks([1, 3, 10, 30, 100], ["1", "3", "10", "30", "100"])
    axes.set_yticks(range(len(cases)), cases, fontsize=9)
    axes.set_title(f"Times faster with dpops: {run['device']}", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
