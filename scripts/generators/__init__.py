"""Each module generates pictures or embeddings for tests, benchmarks or the bundled sample."""
