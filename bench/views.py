"""The views suite: masked updates and reads of views, each beside its contiguous form.

That form has the same elements and hits, with the array and a mask of its whole shape contiguous.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from bench.cases import Array, Case, Inputs, Rng, data


class _Form(NamedTuple):
    kind: str
    shape: tuple[int, ...]  # of the memory
    view: str  # as it follows the array's name
    axes: slice = slice(None)  # of the view, that the mask covers
    lay_mask: Callable[[Array], Array] = np.ascontiguousarray


_FORMS = (
    _Form("cropped", (203, 190, 301), "[1:-1, 1:-1, 1:-1]"),
    _Form("cropped", (210_000, 50), "[:, 3:40]"),
    _Form("cropped", (1500, 2100, 4), "[..., :3]", slice(2)),
    _Form("transposed", (3100, 2900), ".T"),
    _Form("transposed", (3100, 2900), ".T", lay_mask=np.asfortranarray),
    _Form("transposed", (40, 61, 59, 70), ".transpose(0, 3, 1, 2)"),
    _Form("transposed", (1700, 1900, 3), ".transpose(2, 0, 1)"),
    _Form("stepped", (4100, 4300), "[:, ::2]"),
    _Form("stepped", (4100, 4300), "[::2]"),
    _Form("stepped", (2900, 3300), "[::-1, ::-1]"),
    _Form("mask of fewer axes", (1700, 1900, 3), "", slice(2)),
    _Form("mask of fewer axes", (130_000, 75), "", slice(1)),
    _Form("mask of fewer axes", (13_000, 750), "", slice(1, None)),
    _Form("mask of fewer axes", (1_900_000, 5), "", slice(1, None)),
)
# The dtype, the share of hits, and the method with its arguments.
_CALLS = (
    ("uint8", 0.001, "set(9, copy=False)"),
    ("uint8", 0.4, "set(9, copy=False)"),
    ("float32", 0.001, "add(1, copy=False)"),
    ("float32", 0.4, "add(1, copy=False)"),
    ("float32", 0.1, "set(9)"),
    ("complex64", 0.1, "add(1, copy=False)"),
    ("float32", 0.1, "set(many, copy=False)"),
    ("float32", 0.1, "get()"),
)


def _inputs(form: _Form, call: tuple[str, float, str], is_plain: bool, rng: Rng) -> Inputs:
    (dtype, density, method), index = call, ":, " * (form.axes.start or 0) + "mask"
    x = eval(f"x{form.view}", {"x": data(rng, form.shape, dtype)})
    mask = form.lay_mask(rng.random(x.shape[form.axes], "float32") < density)
    mask.flat[0] = True
    if is_plain:
        after = x.ndim - (form.axes.stop or x.ndim)
        mask = np.broadcast_to(mask.reshape(mask.shape + (1,) * after), x.shape)
        x, mask, index = np.ascontiguousarray(x), np.ascontiguousarray(mask), "mask"
    inputs = {"x": x, "mask": mask, "ours": f"at(x)[{index}].{method}", "numpys": f"x[{index}]"}
    name, value = method.partition(",")[0].rstrip(")").split("(")
    if value == "many":
        inputs["many"] = data(rng, eval(f"x[{index}].shape", dict(inputs)), dtype)
    if value:
        value = f"x[{index}] + {value}" if name == "add" else value
        inputs["numpys"] = f"changed(lambda x: x.__setitem__(s_[{index}], {value}), x)"
    return inputs


def view_cases() -> Iterator[Case]:
    for call in _CALLS:
        dtype, density, method = call
        for form in _FORMS:
            axes = list(range(len(form.shape))[form.axes])
            order = ", mask in the same order" * (form.lay_mask is np.asfortranarray)
            label = (
                f"{method} on {density:.1%} of {dtype} {form.shape}{form.view}, axes {axes}{order}"
            )
            plain = Case("at", f"{label}, contiguous", partial(_inputs, form, call, True))
            kind = f"{form.kind}, {'read' if method == 'get()' else 'update'}"
            yield plain
            yield Case("at", label, partial(_inputs, form, call, False), plain.name, kind)
