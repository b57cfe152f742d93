"""The committed files that are made from the code, each with the function that makes it."""

import sys
from pathlib import Path

from tests.promise.compatibility import broken_promises
from tests.promise.reference import page
from tests.promise.surface import surface

ROOT = Path(__file__).parents[2]
SURFACE = "tests/promise/surface.txt"


def surface_so_far():
    """Today's surface, with the earlier forms of the lines that have grown."""
    sections = {}
    for text in (surface(), (ROOT / SURFACE).read_text(encoding="utf-8")):
        for section in text.split("\n\n"):
            title, *lines = section.splitlines()
            sections.setdefault(title, set()).update(lines)
    return "\n".join("\n".join([title, *sorted(lines)]) + "\n" for title, lines in sections.items())


GENERATED = {"docs/reference.md": page, SURFACE: surface_so_far}


def refresh(root=ROOT):
    """Rewrite the generated files, or exit without writing any if that would drop a promise from the surface."""
    broken = broken_promises((root / SURFACE).read_text(encoding="utf-8"), surface())
    if broken:
        sys.exit("\n  ".join([f"The code does not keep these lines of {SURFACE}. Make them work again:", *broken]))
    for name, make in GENERATED.items():
        (root / name).write_text(make(), encoding="utf-8")
