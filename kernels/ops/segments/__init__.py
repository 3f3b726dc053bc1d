"""Reductions over segments that gather, weigh or normalise on the way."""
