"""The `TeamBatch` interface that the collector steps, and an adapter for each kind of environment."""
