"""The group of pods that train one run together."""
