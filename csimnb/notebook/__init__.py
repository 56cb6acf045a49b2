"""The Jupyter side: magics, the debugger panel and the interactive diagram."""
