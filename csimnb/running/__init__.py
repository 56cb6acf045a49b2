"""Building a kernel from a model, and driving it: Ctrl-C, printed output and progress."""
