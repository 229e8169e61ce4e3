"""Refuse tokens that are paired with their tags. They have the shape of mentions or triples."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import Place, shown
from ..tasks.documents.columns import Vocabularies
from .looks import looks_like_tags
from .names import ENTITY_LABEL, START
from .rows import plain


def refuse_tagged_tokens(references: Iterable[Any], known: Vocabularies, place: Place) -> None:
    """As mentions, `("flew", "O")` would be an entity, and `("Lee", "I-PER")` one of its own."""
    if "O" not in known.entity and "O" not in known.phrase:
        return
    for position, example in enumerate(map(plain, references)):
        if not isinstance(example, (list, tuple)):
            continue
        tags = list(map(_possible_tag, example))
        if "O" in tags and looks_like_tags(tags) and any(t[:2] in ("B-", "I-") for t in tags):
            raise place.error(
                position,
                f"these are tokens with their tags, such as {shown(example[0])}. On both sides, "
                'give each example as a list of tags, or as {"tokens": [...], "tags": [...]}.',
            )


def _possible_tag(item: Any) -> Any:
    """The label or the last part of an item that has no offsets."""
    item = plain(item)
    if isinstance(item, Mapping) and all(item.get(name) is None for name in START):
        return next((item[name] for name in ENTITY_LABEL if name in item), None)
    if isinstance(item, (list, tuple)) and item and isinstance(item[0], str):
        return item[-1]
    return None
