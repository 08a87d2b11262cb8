"""What benchmarks, checks and tests share: running the program, oracles and peers."""
