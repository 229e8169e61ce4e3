"""`label_map`, which is applied before all else."""

from collections.abc import Callable

from ..options import Options
from ..texts import canonical

MALFORMED = "(malformed)"  # the label of a predicted item that could not be read
DROPPED = "(dropped)"  # what a label that is mapped to None is called until it is left out


def renamer(options: Options) -> Callable[[str], str]:
    """A function from a label as it was given to the label that is scored."""
    names = {old: DROPPED if new is None else canonical(new) for old, new in options.label_map}

    def rename(label: str) -> str:
        label = canonical(label)
        return names.get(label, label)

    return rename
