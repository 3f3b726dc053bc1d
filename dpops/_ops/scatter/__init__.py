"""scatter and scatter_elements, which differ only in their Indexing."""

from dpops._ops.scatter.call import scatter

__all__ = ["scatter"]
