"""Breakpoints, stacks and `why`."""
