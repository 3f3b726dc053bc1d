"""Steps that the operations are built from: fill, copy, scan, sort and the bitmap."""
