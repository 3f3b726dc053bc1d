"""The cliffs suite: each awkward form of a call, beside the plain form of the same bytes."""

from collections.abc import Iterator

import numpy as np

from bench import cases
from bench.cases import Case
from bench.drawn import changed, relaid, with_broadcast_updates, with_cast_input

ELEMENTS, WIDTHS = 5_300_000, (1, 24, 75)
Forms = Iterator[Case]


def _beside(plain: Case, kind: str, *others: Case) -> Forms:
    yield plain
    for other in others:
        yield other._replace(plain=plain.name, kind=kind)


def _layouts(plain: Case) -> Forms:
    strided = [relaid(plain, layout) for layout in ("reversed", "stepped", "misaligned")]
    yield from _beside(plain, "strided", *strided)
    yield from _beside(plain, "transposed", relaid(plain, "Fortran"))


def _layout_cases(width: int) -> Forms:
    rows, name = ELEMENTS // width, f"rows of {width}"
    shape, cells = (rows, width), (rows // 5, width)
    yield from _layouts(cases.nonzero(name, shape, "float32", 0.07))
    yield from _layouts(cases.compress(name, shape, 0.4))
    yield from _layouts(cases.gather(name, shape, (rows, 1)))
    yield from _layouts(joined := cases.concat(name, [(rows // 3, width)] * 3, 1))
    yield from _beside(joined, "cast or broadcast", with_cast_input(joined))
    for reduce in ("set", "add"):
        plain = cases.scatter(f"{reduce} {name}", reduce, rows, cells, skew="uniform")
        yield from _layouts(plain)
    expanded = changed(
        plain._replace(operation="scatter_elements"),
        "expanded",
        lambda own: {"indices": np.broadcast_to(own["indices"], shape), "axis": 0},
    )
    cast = changed(plain, "cast", lambda own: {"updates": own["updates"].astype("int16")})
    yield from _beside(plain, "cast or broadcast", cast, with_broadcast_updates(plain), expanded)


def _index_cases(width: int, rows_per_cell: int) -> Forms:
    rows = ELEMENTS // width
    cells = (rows // rows_per_cell, width)[: 1 + (width > 1)]

    def scatter(reduce: str, skew: str = "uniform") -> Case:
        return cases.scatter(
            f"{reduce} {rows:,} into {cells}, {skew}", reduce, rows, cells, skew=skew
        )

    def gather(skew: str = "uniform") -> Case:
        return cases.gather(f"{rows:,} of {cells}, {skew}", cells, (rows, 1), skew=skew)

    skews = ("zipf", "sorted", "equal")
    yield from _beside(scatter("add"), "reduction", *map(scatter, ("mean", "min", "max")))
    with_arg = changed(scatter("max"), "with arg", lambda own: {"return_arg": True})
    yield from _beside(scatter("max"), "return_arg", with_arg)
    yield from _beside(gather(), "skew", *map(gather, skews))
    for reduce in ("set", "add", "max"):
        yield from _beside(scatter(reduce), "skew", *(scatter(reduce, own) for own in skews))


def cliff_cases() -> list[Case]:
    """A plain form is timed once, where it is first named."""
    groups = [*map(_layout_cases, WIDTHS[1:])]
    groups += [_index_cases(width, crowd) for width in WIDTHS for crowd in (3, 400)]
    found: dict[str, Case] = {}
    for group in groups:
        for case in group:
            found.setdefault(case.name, case)
    return [*found.values()]
