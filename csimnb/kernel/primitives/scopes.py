"""`with` on resources. Rewritten code waits first, where it can yield, and enters afterwards."""

from __future__ import annotations

from typing import Any, Final

from mypy_extensions import mypyc_attr

from csimnb.kernel.core.waits import TIMEOUT


@mypyc_attr(free_list_len=1)
class Scope:
    """A `with` whose wait is over. As itself, it is one that timed out, and holds nothing."""

    def __enter__(self) -> Any:
        return TIMEOUT

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        return


REFUSED: Final = Scope()


@mypyc_attr(free_list_len=1)
class Acquisition:
    """What `using` and `ALL_OF` return: a `with` whose wait is still to come."""

    def wait(self) -> object:
        """A blocking call that returns the Scope to enter."""
        raise NotImplementedError
