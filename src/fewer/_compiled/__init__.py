"""What every compiled kernel stands on: the decorator, vector lanes and threads."""
