"""Plain access to the Kubernetes API. Nothing here knows how a study is trained."""
