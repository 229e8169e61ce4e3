"""What sits on top of the metric: the file reader, the command line and the Space."""

from .files import read_files

__all__ = ["read_files"]
