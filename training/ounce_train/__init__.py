"""Collects labels through the `ounce` command and fits ounce's models."""
