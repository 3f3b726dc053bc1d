"""Cloud-in-cell deposition of particles on a periodic grid, shared out over MPI ranks.

Run it with: mpiexec -n 2 python examples/mpi_deposition.py
"""

import itertools

import dpctl
import dpnp
import numpy as np
from _timing import report
from mpi4py import MPI

import dpops

PARTICLES, GRID = 400_000, (64, 64, 64)
CORNERS = np.array(list(itertools.product((0, 1), repeat=3)), "int32")
world = MPI.COMM_WORLD

# The ranks on one machine take its GPUs in turn, or else share its CPU.
devices = dpctl.get_devices(backend="level_zero", device_type="gpu") or dpctl.get_devices()
device = devices[world.Split_type(MPI.COMM_TYPE_SHARED).rank % len(devices)]

everyone = np.random.default_rng(0).uniform(-10, 74, (PARTICLES, 3)).astype("float32")
own = dpnp.asarray(everyone[world.rank :: world.size], device=device)
corners = dpnp.asarray(CORNERS, device=device)

base = dpnp.floor(own)[:, None]
cells = base.astype("int32") + corners
weights = (1 - dpnp.abs(own[:, None] - base - corners.astype("float32"))).prod(axis=2)


def deposit() -> dpnp.ndarray:
    return dpops.scatter(GRID, cells, weights, reduce="add", mode="wrap")


density = deposit().asnumpy()
world.Allreduce(MPI.IN_PLACE, density)

if world.rank == 0:
    host_cells = np.floor(everyone)[:, None].astype(int) + CORNERS
    want = np.zeros(GRID)
    np.add.at(
        want, tuple((host_cells % GRID).T), (1 - abs(everyone[:, None] - host_cells)).prod(2).T
    )
    np.testing.assert_allclose(density, want, atol=1e-4)
    report(f"one of {world.size} ranks on {device.name.strip()}", deposit)
