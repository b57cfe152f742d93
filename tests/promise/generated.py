"""The committed files that are made from the code, each with the function that makes it."""

import sys
from pathlib import Path

from tests.promise.compatibility import broken_promises
from tests.promise.reference import page
from tests.promise.surface import surface

ROOT = Path(__file__).parents[2]
SURFACE = "tests/promise/surface.txt"
GENERATED = {"docs/reference.md": page, SURFACE: surface}


def refresh(root=ROOT):
    """Rewrite the generated files, or exit without writing any if that would drop a promise from the surface."""
    texts = {name: make() for name, make in GENERATED.items()}
    broken = broken_promises((root / SURFACE).read_text(encoding="utf-8"), texts[SURFACE])
    if broken:
        sys.exit("\n  ".join([f"The code does not keep these lines of {SURFACE}. Make them work again:", *broken]))
    for name, text in texts.items():
        (root / name).write_text(text, encoding="utf-8")
