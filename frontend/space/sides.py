"""The three inputs of the page: their limit, and the names that they go by."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ...engine.errors import shown
from ...engine.notices import notify
from ..folders import data_files
from ..storage import File

MAX_MEGABYTES = 20
MAX_BYTES = MAX_MEGABYTES * 1_000_000
TOO_LARGE = (
    f"This page takes up to {MAX_MEGABYTES} MB a side. "
    "The symlink-metric command scores larger files."
)
ROLES = {"gold": "Gold", "predictions": "Predictions", "second": "Second system"}

type Sides = Mapping[str, Sequence[File]]  # by role, without those that the visitor left empty


def pasted(role: str, text: str) -> File:
    return File(f"pasted {role}", text.encode(errors="replace"), "utf-8")


def check_sides(sides: Sides) -> None:
    if "gold" not in sides:
        raise ValueError("Paste or upload the gold annotations, or load an example.")
    for role, files in sides.items():
        if sum(len(file.content) for file in files) > MAX_BYTES:
            raise ValueError(f"“{ROLES[role]}” is too large. {TOO_LARGE}")


def without_clutter(sides: Sides) -> Sides:
    """Several files are chosen from as a folder's are: brat's annotation.conf is no data."""
    chosen = dict(sides)
    for role, files in sides.items():
        if len(files) > 1:
            names = set(data_files([file.name for file in files], f"“{ROLES[role]}”"))
            chosen[role] = [file for file in files if file.name in names]
            if skipped := [file.name for file in files if file.name not in names]:
                notify(f"In “{ROLES[role]}”, these are not taken for data: {shown(skipped)}.")
    return chosen


def told_apart(sides: Sides) -> Sides:
    """Put a role's files in a folder of its name if another role has a file of the same name."""
    uses = Counter(file.name for files in sides.values() for file in files)
    renamed = dict(sides)
    for role, files in sides.items():
        if any(uses[file.name] > 1 for file in files):
            renamed[role] = [file._replace(name=f"{role}/{file.name}") for file in files]
    return renamed


def side_name(files: Sequence[File]) -> str:
    if len(files) > 2:
        return f"{files[0].name} and {len(files) - 1} more files"
    return " and ".join(file.name for file in files)
