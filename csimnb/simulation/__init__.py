"""Running a model: run control, breakpoints, replay, tables and diagnosis."""
