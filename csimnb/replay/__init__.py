"""Going back, by running again from the start."""
