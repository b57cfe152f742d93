"""The choices of `pods.backend`. They stand apart so that `seedpod --help` can list them without importing pydantic."""

from typing import Literal

BackendName = Literal["tfjob", "job", "jobset"]
"""The kinds of workload that can run a study's pods. The operator has a backend for each."""
DEFAULT_BACKEND: BackendName = "tfjob"
"""The kind that is printed where there is no cluster to ask. Released programs rely on it."""
