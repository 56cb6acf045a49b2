"""The one walker over users' state: what it leads to, whether it changed, and restoring it."""
