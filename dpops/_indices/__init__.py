"""From arrays of indices to checked places in the data."""
