"""The `Batch` interface that the collector steps, and an adapter for each kind of environment."""
