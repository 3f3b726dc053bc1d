"""From arrays of indices to checked cells of the data."""
