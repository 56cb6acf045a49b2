"""The progress bar of a study of many runs."""

from typing import Any

from tqdm.auto import tqdm


def run_counter(total: int, wanted: bool | None, unit: str = "run") -> Any:
    """Unless it is wanted or not, it appears after a second, if someone is watching."""
    hidden = None if wanted is None else not wanted
    return tqdm(total=total, unit=unit, delay=0 if wanted else 1, leave=False, disable=hidden)
