# conda-forge sets this for all its recipes.
python_min:
  - "3.10"
