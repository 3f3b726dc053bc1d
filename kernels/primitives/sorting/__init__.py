"""A stable radix sort of rows, by the ranks of their values.

Values move as raw bits and are ranked on the way, so -0.0 and each NaN keep their bits and their
order. A GPU goes from the lowest digit up, and a CPU, but for records, from the highest down.
"""
