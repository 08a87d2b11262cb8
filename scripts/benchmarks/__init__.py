"""Each module measures figures of the docs. `scripts/bench.py` runs them."""
