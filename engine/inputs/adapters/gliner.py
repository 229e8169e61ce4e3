"""GLiNER's training rows, whose offsets count tokens and end inclusively."""

from typing import Any

from ...errors import shown
from ..rows import plain
from .adapter import Document, Role, Tool, Unreadable, listed_rows


def _is_gliner(row: Document) -> bool:
    return row.get("tokenized_text") is not None and row.get("ner") is not None


def _from_gliner(row: Document, role: Role) -> Document:
    document = row.copy()
    tokens = document["tokens"] = document.pop("tokenized_text")
    shift = role.shift
    spans = listed_rows(document.pop("ner"), "start", True)
    try:
        entities: list[Any] = [(start, end + shift, label) for start, end, label in spans]
    except TypeError, ValueError:
        raise Unreadable(
            f"GLiNER's 'ner' is a list of [first token, last token, label], not {shown(spans)}."
        ) from None
    if row.get("text") is not None:  # only the spans' own words can then show what they count
        entities = [_with_words(span, tokens, role) for span in entities]
    name = "ner" if role.chosen or row.get("entities") is not None else "entities"
    document[name] = entities
    if row.get("relations") is not None:
        document["relations"] = list(
            map(_gliner_relation, listed_rows(row["relations"], "head", True))
        )
    return document


def _with_words(span: tuple[Any, Any, Any], tokens: list[Any], role: Role) -> Any:
    start, end, label = span
    if type(start) is not int or type(end) is not int:
        return span
    words = " ".join(map(str, tokens[start : end + 1 - role.shift]))
    return {"start": start, "end": end, "label": label, "text": words}


def _gliner_relation(relation: Any) -> Any:
    """[head, tail, label], where the arguments are positions in `ner`."""
    relation = plain(relation)
    if isinstance(relation, (list, tuple)) and list(map(type, relation)) == [int, int, str]:
        return dict(zip(("head", "tail", "label"), relation))
    return relation


GLINER = Tool("GLiNER", _is_gliner, _from_gliner, frozenset({"tokenized_text"}))
