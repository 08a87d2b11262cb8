"""Pictures and embeddings for tests and benchmarks, and the draw of the bundled sample."""
