"""A stored video that a notebook plays inline."""

import base64
import os
from dataclasses import dataclass
from pathlib import Path

from seedpod_core.store import open_store
from seedpod_core.writing import write_file


@dataclass(frozen=True)
class Video:
    """An MP4 at a path, or at a `gs://`, `s3://` or `pvc://` URL, such as `seedpod.render` returns."""

    url: str

    def read(self) -> bytes:
        """The file's contents."""
        folder, _, name = self.url.rpartition("/")
        return open_store(folder or ".").read(name)

    def save(self, file: str | os.PathLike[str]) -> Path:
        """Copy it to a file on this machine."""
        return write_file(file, self.read())

    def _repr_html_(self) -> str:
        source = f"data:video/mp4;base64,{base64.b64encode(self.read()).decode()}"
        return f'<video src="{source}" controls autoplay loop muted playsinline></video>'
