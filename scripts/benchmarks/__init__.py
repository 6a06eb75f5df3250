"""Measures the figures of docs/results.md, and writes its tables. `scripts/benchmark` runs it."""
