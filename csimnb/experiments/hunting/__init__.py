"""`hunt`: searching a model's runs for failures, and shrinking each to what causes it."""
