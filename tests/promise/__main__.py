"""Rewrite the reference page and the snapshot of the public surface."""

from tests.promise.generated import refresh

refresh()
