"""The four core operations on a photograph, a scanned surface and a finite-element mesh."""

import numpy as np
import pytest
import skfem
import skimage.data
import skimage.measure

from tests.support.mirror import assert_same


def test_the_edges_of_a_photograph(ops):
    photo = skimage.data.astronaut()
    is_edge = np.abs(np.diff(photo[..., 1].astype("int16"), axis=1, prepend=0)) > 20
    where = ops.nonzero(is_edge)
    assert_same(where, np.argwhere(is_edge).T)
    assert 10_000 < where.shape[1] < is_edge.size / 4

    colours = ops.gather_nd(photo, where.T)
    assert_same(colours, photo[is_edge])
    inverted = ops.scatter(photo, where.T, ~colours)
    assert_same(inverted, np.where(is_edge[..., None], ~photo, photo))
    counts = ops.scatter((16, 16, 16), colours // 16, 1, reduce="add")
    expected, _ = np.histogramdd(colours, [np.arange(0, 257, 16)] * 3)
    assert_same(counts, expected.astype("int64"))

    panels = [photo, inverted[::-1], photo.transpose(1, 0, 2), photo[:, 100:301], photo[:, ::7]]
    assert_same(ops.concat(panels, 1), np.concatenate(panels, 1))
    alpha = is_edge[..., None].view("uint8")
    assert_same(ops.concat([photo, alpha], 2), np.concatenate([photo, alpha], 2))


def scanned_surface():
    """Triangles through the measured depths of the Middlebury motorcycle."""
    disparity = np.nan_to_num(skimage.data.stereo_motorcycle()[2][::6, ::6], posinf=0)
    points, triangles, *_ = skimage.measure.marching_cubes(
        disparity[..., None] > np.r_[0:64:4], 0.5
    )
    return points, triangles


def tetrahedral_ball():
    mesh = skfem.MeshTet.init_ball(4)
    return mesh.p.T, mesh.t.T


@pytest.mark.parametrize("mesh", [scanned_surface, tetrahedral_ball])
def test_a_mesh_is_cut_and_smoothed(ops, mesh):
    points, cells = mesh()
    points = points.astype("float32")
    assert len(cells) > 20_000
    corners = ops.gather_nd(points, (cells,))
    assert_same(corners, points[cells])

    is_above = corners[..., 0] > np.median(points[:, 0])
    is_cut = is_above.any(1) & ~is_above.all(1)
    (cut,) = ops.nonzero(is_cut)
    assert_same(cut, np.flatnonzero(is_cut))

    # Each point takes the sum of its cells' centres, and the farthest of them.
    centres = corners.mean(1, keepdims=True)
    sums, sizes, farthest = np.zeros(points.shape), np.zeros(points.shape), points.copy()
    np.add.at(sums, cells, centres.astype("float64"))
    np.add.at(sizes, cells, np.abs(centres))
    np.maximum.at(farthest, cells, centres)
    assert (
        abs(ops.scatter(points.shape, (cells,), centres, reduce="add") - sums) <= 1e-5 * sizes
    ).all()
    assert_same(ops.scatter(points, (cells,), centres, reduce="max"), farthest)
    degrees = ops.scatter((len(points),), (cells,), 1, reduce="add")
    assert_same(degrees, np.bincount(cells.ravel(), minlength=len(points)).astype("int64"))

    count = cells.shape[1]
    edges = [cells[:, [a, b]] for a in range(count) for b in range(count) if a != b]
    assert_same(ops.concat(edges), np.concatenate(edges))
