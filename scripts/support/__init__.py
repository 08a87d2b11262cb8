"""Code that benchmarks, checks and tests share, including reference implementations."""
