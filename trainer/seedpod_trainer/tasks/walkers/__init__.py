"""The five walking tasks, stepped as a batch."""
