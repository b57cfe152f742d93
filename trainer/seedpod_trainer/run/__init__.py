"""One run from start to end: restoring it, the training loop, and recording what it does."""
