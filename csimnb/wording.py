"""The error, and the helpers that word its messages, for the layers that do not use the kernel."""

from collections.abc import Sequence

from csimnb.kernel import ModelError, count_of, suggest, text, whole, whole_valued

__all__ = ["ModelError", "count_of", "listed", "suggest", "text", "whole", "whole_valued"]


def listed(items: Sequence[object], total: int, most: int = 3) -> str:
    """Words such as "a, b and c", for the first `most` of `total` things."""
    parts = [str(item) for item in items[:most]]
    if total > most:
        parts.append(f"{total - most:,} more")
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
