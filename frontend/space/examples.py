"""The examples that the page offers. It opens on the first."""

from dataclasses import dataclass
from pathlib import Path

from ..storage import File
from .boxes import BOXES, Typed
from .sides import ROLES

# By title: the folder, and the boxes to fill in. A file such as schema.json fills its box too.
EXAMPLES: dict[str, tuple[str, dict[str, Typed]]] = {
    "Symlink": ("symlink", {}),
    "BIO tags": ("tags", {}),
    "Generated triples": ("triples", {"normalize": "lower"}),
    "Relation labels": ("labels", {"task": "labels"}),
    "JSON records": ("records", {"task": "records"}),
    "Coreference": ("coreference", {"task": "coreference"}),
    "Events": ("events", {"task": "events"}),
    "Entity links": ("links", {}),
    "Redaction": ("redaction", {"coverage": True}),
}


@dataclass(frozen=True)
class Example:
    files: dict[str, File]  # by role, named by their path in the repository
    typed: dict[str, Typed]  # the boxes that it fills in, those of the roles among them


def read_examples(data: Path) -> dict[str, Example]:
    """`data` is the repository's examples/data."""
    examples = {}
    for title, (folder, settings) in EXAMPLES.items():
        files, typed = {}, dict(settings)
        for path in sorted((data / folder).iterdir()):
            if path.stem in (*ROLES, *BOXES):
                typed[path.stem] = text = path.read_text("utf-8")
                if path.stem in ROLES:
                    name = path.relative_to(data.parent.parent).as_posix()
                    files[path.stem] = File(name, text.encode(), "utf-8")
        examples[title] = Example(files, typed)
    return examples
