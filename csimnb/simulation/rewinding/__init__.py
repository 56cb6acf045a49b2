"""Going back: saving what surrounds a run, replaying it, and checking the replay."""
