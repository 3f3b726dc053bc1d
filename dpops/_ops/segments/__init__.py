"""The planners of segment_reduce, gather_reduce, segment_softmax and gather_dot."""
