import dpnp

SIZE, STEPS = 1 << 22, 20


def slowly_counted(usm_type="device"):
    """An array that will hold STEPS, once work that is still pending has finished."""
    x = dpnp.zeros(SIZE, dtype="int32", usm_type=usm_type)
    ones = dpnp.ones(SIZE, dtype="int32", usm_type=usm_type)
    for _ in range(STEPS):
        dpnp.add(x, ones, out=x)
    return x
