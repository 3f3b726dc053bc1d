"""scatter and scatter_elements, which differ only in their Indexing."""

from dpops._ops.scatter.plan import scatter

__all__ = ["scatter"]
