"""The debugger panel.

`player` moves the simulation on the event loop, and `panel` puts together what shows it:
the `controls`, and in `panes` the `pictures`, the `source` and the tabs of the `inspector`.
"""

from csimnb.notebook.debugger.panel import Debugger, debug

__all__ = ["Debugger", "debug"]
