"""CasRel's triples, and its result files, which hold both sides."""

from .adapter import READ_FROM, Document, Role, Tool, Unreadable, without

CASREL_TRIPLES = "triple_list"  # a name of `relations`, so such rows need no converting
_OF_GOLD, _OF_MODEL = "triple_list_gold", "triple_list_pred"


def _is_casrel(row: Document) -> bool:
    return any(row.get(name) is not None for name in (CASREL_TRIPLES, _OF_GOLD, _OF_MODEL))


def _from_casrel(row: Document, role: Role) -> Document:
    if role.chosen or (row.get(_OF_GOLD) is None and row.get(_OF_MODEL) is None):
        return row
    own = _OF_GOLD if role.side == "references" else _OF_MODEL
    name = CASREL_TRIPLES if row.get(own) is None else own
    if row.get(name) is None:
        raise Unreadable(f"it has only the other side's triples. Give it {own!r}; [] if none.")
    # `new` and `lack` are the differences between the two sides.
    document = without(row, CASREL_TRIPLES, _OF_GOLD, _OF_MODEL, "new", "lack")
    if name == _OF_MODEL:
        return document | {"triples": row[name], READ_FROM: name}
    return document | {CASREL_TRIPLES: row[name]}


CASREL = Tool(
    "CasRel",
    _is_casrel,
    _from_casrel,
    frozenset((_OF_GOLD, _OF_MODEL)),
    hints=frozenset({CASREL_TRIPLES}),
    gold_fields=(CASREL_TRIPLES, _OF_GOLD),
    predicted_fields=(_OF_MODEL,),
)
