"""PubTator: each document's title and abstract, and then its mentions and relations."""

import re
from typing import Any

from ...engine.errors import shown
from ...engine.reading.rows import Rows
from ...engine.tasks.documents.links.linked_labels import CONCEPT
from ..settings import GOLD
from .format import Format, Request, Source

_PASSAGE = re.compile(r"([^\s|]+)\|([ta])\|(.*)")
_FIRST_TITLE = re.compile(r"\s*[^\s|]+\|t\|")
_CONFIDENCE = re.compile(r"\d*\.?\d+([eE]-?\d+)?")


def _decode(source: Source, request: Request) -> Rows:
    documents: list[dict[str, Any]] = []
    lines, by_id = [], {}
    for number, line in enumerate(source.text.split("\n"), 1):
        passage, cells = _PASSAGE.fullmatch(line), line.rstrip().split("\t")
        if passage and passage[2] == "t":
            by_id[passage[1]] = {
                "id": passage[1],
                "text": passage[3],
                "entities": [],
                "relations": [],
            }
            documents.append(by_id[passage[1]])
            lines.append(number)
        elif not line.strip():
            continue
        elif (document := by_id.get(passage[1] if passage else cells[0])) is None:
            raise source.error(
                number, f"{shown(line)} belongs to no document. Put its title, 'ID|t|...', first."
            )
        elif passage:
            document["text"] += f" {passage[3]}"
        elif len(cells) >= 5 and cells[1].isdecimal() and cells[2].isdecimal():
            document["entities"].append(_mention(cells, request.side))
        elif len(cells) >= 4 and not cells[1].isdecimal():
            head, tail = ({"text": _concept(cell), "label": CONCEPT} for cell in cells[2:4])
            relation = {"head": head, "tail": tail, "label": cells[1]}
            document["relations"].append(relation | _score(cells[4:], request.side))
        else:
            raise source.error(
                number,
                f"{shown(line)} is not a line of PubTator, or is cut off. Apart by tabs, a mention "
                "is ID, start, end, text, label and concept, and a relation ID, label and "
                "two concepts.",
            )
    if not any(document["relations"] for document in documents):
        for document in documents:
            del document["relations"]
    return source.rows(documents, "PubTator", lines.__getitem__, noun="document")


def _mention(cells: list[str], side: str) -> dict[str, Any]:
    _, start, end, text, label, *rest = cells
    ids = [_concept(key) for key in "".join(rest[:1]).split("|") if key.strip() != "-1"]
    mention = {"start": int(start), "end": int(end), "text": text, "label": label, "link": ids}
    return mention | _score(rest[1:], side)


def _concept(key: str) -> str:
    return key.strip().removeprefix("MESH:")


def _score(cells: list[str], side: str) -> dict[str, float]:
    """In gold, a further cell lists the parts of a composite mention."""
    is_score = side != GOLD and cells and _CONFIDENCE.fullmatch(cells[0])
    return {"score": float(cells[0])} if is_score else {}


PUBTATOR = Format(
    "pubtator", ("default",), lambda source: bool(_FIRST_TITLE.match(source.beginning)), _decode
)
