"""The checks of `scripts/differential`. Each gives one result for each of its programs."""

SAME, SKIPPED = "same", "skipped"
