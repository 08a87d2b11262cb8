"""Each module fails when something is wrong. Run one with `scripts/` on PYTHONPATH."""
