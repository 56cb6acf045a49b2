"""The instrument that keeps the record."""
