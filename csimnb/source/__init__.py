"""The one reader of users' code."""
