"""What `python -m dpops` runs."""
