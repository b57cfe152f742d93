"""A folder of the user's, shipped to pods by content hash instead of in an image."""

from seedpod_core.code.activation import activated
from seedpod_core.code.archive import Archive, archive_name, pack
from seedpod_core.code.selection import Selection, select

__all__ = ["Archive", "Selection", "activated", "archive_name", "pack", "select"]
