"""Check the parts of a DocRED document: its entities, and its relations between their indexes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeGuard

from ....errors import Unreadable, shown
from ....reading.values import plain, rows_of_columns

# As the gold files, the result files and the dataset on the Hub call them.
_HEAD_INDEX, _TAIL_INDEX = ("h", "h_idx", "head"), ("t", "t_idx", "tail")
_RELATION_ID = ("r", "relation_id")


@dataclass
class VertexSet:
    """A document's entities, kept in the reference for its prediction to look up."""

    names: list[list[str]]  # of each entity's mentions, without repeats
    title: Any = None

    def key(self, index: int) -> str:
        """An index that gold lacks gets a key too, which nothing matches."""
        name = self.names[index][0] if 0 <= index < len(self.names) else ""
        return f"{name} (#{index})"


def is_docred(example: Any) -> TypeGuard[Mapping[Any, Any]]:
    return isinstance(example, Mapping) and example.get("vertexSet") is not None


def is_result_row(row: Any) -> bool:
    return isinstance(row, Mapping) and "h_idx" in row


def vertex_set(example: Mapping[Any, Any]) -> VertexSet:
    entities, names = plain(example["vertexSet"]), []
    for entity in entities if isinstance(entities, (list, tuple)) else [None]:
        own = [mention.get("name") for mention in object_rows(entity, f"entity {len(names)}")]
        if not own or not all(isinstance(name, str) for name in own):
            raise Unreadable(f"entity {len(names)} of 'vertexSet' needs mentions with a 'name'.")
        names.append(list(dict.fromkeys(own)))
    return VertexSet(names, example.get("title"))


def object_rows(group: Any, what: str) -> list[Any]:
    """A list of dicts, also from the dict of lists that `datasets` makes."""
    group = plain(group)
    if (rows := rows_of_columns(group)) is not None:
        return rows
    if not isinstance(group, (list, tuple)) or not all(isinstance(r, Mapping) for r in group):
        raise Unreadable(f"{what} is {shown(group)}. DocRED has a list of objects there.")
    return list(group)


def index_triple(row: Mapping[Any, Any]) -> tuple[int, int, Any]:
    head, tail, relation = (
        next((plain(row[name]) for name in names if row.get(name) is not None), None)
        for names in (_HEAD_INDEX, _TAIL_INDEX, _RELATION_ID)
    )
    if type(head) is not int or type(tail) is not int or type(relation) not in (str, int):
        raise Unreadable(
            f"cannot read the relation {shown(row)}. Give the indexes of its entities as integers "
            "in 'h_idx' and 't_idx' (or 'h' and 't'), and its label in 'r'."
        )
    return head, tail, relation


def gold_index_triples(
    example: Mapping[Any, Any], entities: VertexSet
) -> list[tuple[int, int, Any]]:
    if example.get("labels") is None:
        raise Unreadable("it has no 'labels', like DocRED's test release. Use annotated documents.")
    triples = list(map(index_triple, object_rows(example["labels"], "'labels'")))
    for index in (index for triple in triples for index in triple[:2]):
        if not 0 <= index < len(entities.names):
            problem = f"a relation names entity {index}, but 'vertexSet' has {len(entities.names)}."
            raise Unreadable(f"{problem} Indexes count from 0.")
    return triples


def facts_of(example: Mapping[Any, Any]) -> Iterator[tuple[str, str, str]]:
    """A document's relations, once for each name of the head and each name of the tail."""
    entities = vertex_set(example)
    for head, tail, relation in gold_index_triples(example, entities):
        yield from product(entities.names[head], entities.names[tail], [str(relation)])
