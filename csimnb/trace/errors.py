"""The error for a trace that cannot be read or could not have happened."""


class TraceError(ValueError):
    """A cause-effect program is broken or impossible. The message names the place and the cause."""
