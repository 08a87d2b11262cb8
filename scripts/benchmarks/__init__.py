"""Each module measures some of the figures in the docs. `scripts/bench.py` runs them."""
