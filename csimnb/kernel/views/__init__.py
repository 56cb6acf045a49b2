"""Read-only views of a kernel, as plain values. Other layers read its state through these."""
