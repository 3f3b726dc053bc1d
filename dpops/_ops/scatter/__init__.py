"""The planner of scatter and scatter_elements, which differ only in their Indexing.

`call.py` checks a call and turns it into a Job. `engines.py` chooses the engine that runs the job.
"""

from dpops._ops.scatter.call import Options, scatter, scatter_into

__all__ = ["Options", "scatter", "scatter_into"]
