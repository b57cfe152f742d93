"""Playing a policy without learning: scores, videos, and the environment checker."""
