"""Rewrite the reference page and the snapshot of the public surface."""

from tests.promise.generated import GENERATED, ROOT

for name, make in GENERATED.items():
    (ROOT / name).write_text(make(), encoding="utf-8")
