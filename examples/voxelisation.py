"""Point-cloud voxelisation: the mean point of each occupied voxel, with strays dropped."""

import dpnp
import numpy as np
from _timing import report

import dpops

POINTS, GRID, VOXEL_METRES = 500_000, (128, 128, 16), 0.5
rng = np.random.default_rng(0)
host_points = rng.normal((32, 32, 3, 0.5), (18, 18, 2, 0.1), (POINTS, 4)).astype("float32")
points = dpnp.asarray(host_points)  # x, y, z and intensity
voxel = dpnp.floor(points[:, :3] / VOXEL_METRES).astype("int32")
# Without wrap_negative=False, a point just below the grid would land in its far end.
inside_only = {"mode": "drop", "wrap_negative": False}


def occupied() -> dpnp.ndarray:
    return dpops.nonzero(dpops.scatter(GRID, voxel, True, **inside_only))


def occupied_with_dpnp() -> dpnp.ndarray:
    kept = voxel[((voxel >= 0) & (voxel < dpnp.asarray(GRID))).all(axis=1)]
    grid = dpnp.zeros(GRID, dtype=bool)
    grid[kept[:, 0], kept[:, 1], kept[:, 2]] = True
    return dpnp.stack(dpnp.nonzero(grid))


def mean_points() -> dpnp.ndarray:
    grid = dpops.scatter((*GRID, 4), voxel, points, reduce="mean", **inside_only)
    return dpops.gather_nd(grid, occupied().T)


host_voxel = np.floor(host_points[:, :3] / VOXEL_METRES).astype(int)
inside = ((host_voxel >= 0) & (host_voxel < GRID)).all(axis=1)
assert not inside.all()
sums, counts = np.zeros((*GRID, 4)), np.zeros(GRID)
np.add.at(sums, tuple(host_voxel[inside].T), host_points[inside])
np.add.at(counts, tuple(host_voxel[inside].T), 1)
np.testing.assert_array_equal(occupied().asnumpy(), np.nonzero(counts))
np.testing.assert_allclose(
    mean_points().asnumpy(), sums[counts > 0] / counts[counts > 0, None], 1e-5
)
report("occupied voxels", occupied, occupied_with_dpnp)
report("mean points", mean_points)
