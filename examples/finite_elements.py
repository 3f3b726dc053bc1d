"""Assemble a finite-element matrix and solve with it. Needs scikit-fem, and a device with fp64."""

from functools import partial

import dpnp
import numpy as np
import skfem
from _timing import report
from programs import assembly, conjugate_gradients
from skfem.helpers import dot, grad

basis = skfem.Basis(skfem.MeshTri().refined(5), skfem.ElementTriP1())
elements = skfem.BilinearForm(lambda u, v, _: dot(grad(u), grad(v)) + u * v).elemental(basis)
host_load = skfem.LinearForm(lambda v, at: at.x[0] * v).assemble(basis)

rows, columns = dpnp.asarray(elements.indices, dtype="int64")
assemble = partial(assembly, rows, columns, dpnp.asarray(elements.data), int(basis.N))
solve = partial(conjugate_gradients, assemble(), dpnp.asarray(host_load), steps=200)

np.testing.assert_allclose(solve().asnumpy(), skfem.solve(elements.tocsr(), host_load), atol=1e-6)
report("assembly", lambda: assemble().values)
report("200 steps of conjugate gradients", solve)
