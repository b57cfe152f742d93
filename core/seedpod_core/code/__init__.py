"""Shipping a folder of the user's code to pods, so that they need no image of their own.

On the user's machine, `select` chooses the files and `pack` archives them. The archive is stored in the study's output
under its content hash. In a pod, `activated` unpacks it and makes it importable.
"""

from seedpod_core.code.activation import activated
from seedpod_core.code.archive import Archive, archive_name, pack
from seedpod_core.code.selection import Selection, select

__all__ = ["Archive", "Selection", "activated", "archive_name", "pack", "select"]
