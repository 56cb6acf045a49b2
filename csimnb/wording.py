"""The error, and the helpers that word its messages, for the layers that do not use the kernel."""

from csimnb.kernel import ModelError, count_of, suggest, text, whole, whole_valued

__all__ = ["ModelError", "count_of", "suggest", "text", "whole", "whole_valued"]
