"""Slow, obvious NumPy versions of the operations, written from the API's own words."""

import numpy as np


def nonzero(x):
    bits = x.view(np.uint8) if x.dtype == bool else x
    return np.argwhere(bits != 0).T


def _resolve(index, length, mode, wrap_negative):
    if wrap_negative and index < 0:
        index += length
    if 0 <= index < length:
        return index
    if mode in ("drop", "fill"):
        return None
    if mode == "raise" or length == 0:
        raise IndexError(index)
    return index % length if mode == "wrap" else min(max(index, 0), length - 1)


def nd_positions(shape, indices, batch_dims=0, axis=None, mode="raise", wrap_negative=True):
    """The gathered shape, the label count, and each (place in it, place in x or None, label)."""
    if isinstance(indices, tuple):
        coordinates = np.broadcast_arrays(*indices)
        index_shape = coordinates[0].shape if coordinates else ()
    else:
        coordinates, index_shape = list(np.moveaxis(indices, -1, 0)), indices.shape[:-1]
    axis = batch_dims if axis is None else axis % len(shape)
    positions = []
    for label, at in enumerate(np.ndindex(index_shape)):
        addressed = tuple(
            _resolve(int(coordinate[at]), shape[axis + number], mode, wrap_negative)
            for number, coordinate in enumerate(coordinates)
        )
        for outer in np.ndindex(shape[batch_dims:axis]):
            leading = at[:batch_dims] + outer
            place = None if None in addressed else leading + addressed
            positions.append((leading + at[batch_dims:], place, label))
    gathered = shape[:axis] + index_shape[batch_dims:] + shape[axis + len(coordinates) :]
    return gathered, int(np.prod(index_shape)), positions


def element_positions(shape, indices, axis=0, mode="raise", wrap_negative=True):
    axis %= len(shape)
    positions = []
    for at in np.ndindex(indices.shape):
        index = _resolve(int(indices[at]), shape[axis], mode, wrap_negative)
        place = None if index is None else (*at[:axis], index, *at[axis + 1 :])
        positions.append((at, place, at[axis]))
    return indices.shape, indices.shape[axis], positions


def _gather(x, plan, fill_value):
    shape, _, positions = plan
    result = np.full(shape, fill_value, x.dtype)
    for at, place, _ in positions:
        if place is not None:
            result[at] = x[place]
    return result


def gather_nd(x, indices, fill_value=0, **rules):
    return _gather(x, nd_positions(x.shape, indices, **rules), fill_value)


def gather_elements(x, indices, fill_value=0, **rules):
    return _gather(x, element_positions(x.shape, indices, **rules), fill_value)


def _winner(values, reduce):
    """The index of the earliest best value."""
    if reduce == "set":
        return len(values) - 1
    nan = values != values
    if nan.all() or (nan.any() and reduce in ("min", "max")):
        return int(nan.argmax())
    best = values[~nan].min() if reduce.endswith("min") else values[~nan].max()
    return int((values == best).argmax())


def _arithmetic(values, reduce, include_self):
    kind = values.dtype.kind
    if reduce in ("and", "or", "xor"):
        return getattr(np, f"bitwise_{reduce}").reduce(values)
    if kind == "b":
        return {"add": values.any(), "mul": values.all(), "sub": values.sum() % 2}[reduce]
    wide = values.astype({"i": "i8", "u": "u8"}.get(kind, np.result_type(values.dtype, "f4")))
    if reduce == "mul":
        return wide.prod()
    if reduce == "sub":
        return np.subtract.reduce(wide if include_self else np.insert(wide, 0, 0))
    if reduce == "mean" and kind in "iu":
        return wide.dtype.type(sum(values.tolist()) // len(values))
    total = np.add.accumulate(wide)[-1]  # `sum` may start from +0.0
    if reduce == "add":
        return total
    if kind == "c":
        return complex(total.real / len(wide), total.imag / len(wide))
    return total / wide.dtype.type(len(wide))


def _scatter(x, updates, plan, reduce="set", include_self=True, return_arg=False):
    shape, labels, positions = plan
    updates = np.broadcast_to(np.asarray(updates).astype(x.dtype), shape)
    arrivals = {}
    for at, place, label in positions:
        for column in np.ndindex(shape[len(at) :]) if place is not None else ():
            arrivals.setdefault(place + column, []).append((updates[at + column], label))
    result, arg = x.copy(), np.full(x.shape, labels, np.int64)
    for element, candidates in arrivals.items():
        if include_self:
            candidates.insert(0, (x[element], labels))
        values = np.array([value for value, _ in candidates], x.dtype)
        if reduce in ("add", "sub", "mul", "mean", "and", "or", "xor"):
            with np.errstate(all="ignore"):
                result[element] = np.array(_arithmetic(values, reduce, include_self)).astype(
                    x.dtype
                )
        else:
            result[element], arg[element] = candidates[_winner(values, reduce)]
    return (result, arg) if return_arg else result


def picked_dtype(dtype, reduce):
    numpys = {"add": np.sum, "sub": np.sum, "mul": np.prod, "mean": np.mean}.get(reduce)
    return numpys(np.ones(1, dtype)).dtype if numpys else np.dtype(dtype)


def _scatter_with(find_positions):
    def scatter(x, indices, updates, deterministic=True, dtype=None, **options):
        if isinstance(x, tuple):
            reduce = options.get("reduce", "set")
            x = np.zeros(x, dtype or picked_dtype(updates.dtype, reduce))
            options.setdefault("include_self", reduce == "add")  # a sum starts from +0.0
        own = {k: options.pop(k) for k in ("reduce", "include_self", "return_arg") if k in options}
        return _scatter(x, updates, find_positions(x.shape, indices, **options), **own)

    return scatter


scatter = _scatter_with(nd_positions)
scatter_elements = _scatter_with(element_positions)


def concat_quantized(
    arrays,
    scales,
    zero_points=0,
    axis=0,
    out_scale=1,
    out_zero_point=0,
    dtype=None,
    rounding="onnx",
):
    single = np.float32
    settings = (np.broadcast_to(single(values), len(arrays)) for values in (scales, zero_points))
    dtype = np.dtype(dtype or arrays[0].dtype)
    with np.errstate(all="ignore"):
        parts = [
            ((array.astype(single) - zero) * scale) / single(out_scale)
            for array, scale, zero in zip(arrays, *settings, strict=True)
        ]
        real = np.concatenate(parts, axis)
        if dtype.kind == "f":
            return real.astype(dtype)
    real = np.where(np.isnan(real), single(0), real)
    if rounding == "onnx":
        whole = np.rint(real).astype(np.float64) + out_zero_point
    else:
        whole = np.rint(real + single(out_zero_point)).astype(np.float64)
    return whole.clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
