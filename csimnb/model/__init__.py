"""Definitions: device types, models and their topologies. None of it holds run state."""
