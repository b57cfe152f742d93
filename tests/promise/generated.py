"""The committed files that are made from the code, each with the function that makes it."""

from pathlib import Path

from tests.promise.reference import page
from tests.promise.surface import surface

ROOT = Path(__file__).parents[2]
GENERATED = {"docs/reference.md": page, "tests/promise/surface.txt": surface}
