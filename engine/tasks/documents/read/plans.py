"""From the keys of a row and the options: where each role stands, and what is left unread."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ....errors import Unreadable
from ....reading.findings import Found
from ....reading.keys import Keys, field_cure, names_of_role
from ....reading.spellings import (
    ANNOTATION_ROLES,
    ANSWER_NAME,
    OTHER_TASK_NAME,
    PREDICTION_NAME,
    ROLE_OF_ANNOTATIONS,
    VAGUE_NAMES,
    side_named_in,
    snake_case,
)
from ....reading.values import is_structured, plain
from ..tools.layout import Layout
from .document import Note, Seen
from .groups import is_items_by_columns, looks_like_tags
from .item_plans import ABSENT

# Lists of objects or of lists that hold no annotations.
_CONTEXT_LISTS = ("messages", "prompt", "offset_mapping", "tokens", "sents", "sentences")
_ROW_ROLES = (*ANNOTATION_ROLES, "text", "tokens")


@dataclass(frozen=True, eq=False)
class RowPlan:
    keys: tuple[Any, ...]  # of the entities, relations, tags, text and tokens; ABSENT if lacking
    note: Note
    layouts: tuple[Layout, ...]  # that a row with these keys may be of
    is_plain: bool  # whether the keys say all, so that no value needs a look
    is_open: bool  # whether a name leaves its role to `roles_by_content`
    listed: tuple[tuple[str, Note], ...]  # unread keys, with the note for a list of items there
    other_tasks: tuple[str, ...]
    # Unread keys that show that the usual ones are a copy of the other side's:
    rivals: tuple[str, ...]  # whatever they hold
    rival_lists: tuple[str, ...]  # if they hold a list or a dict


def row_plan(
    names: tuple[Any, ...],
    side: str,
    keys: Keys,
    chosen: tuple[str, ...],
    others_fields: tuple[str, ...],
    layouts: tuple[Layout, ...],
) -> RowPlan:
    """`chosen` fields replace the usual ones. `others_fields` are chosen for either side."""
    given = {role: [n for n in names_of_role(role, keys) if n in names] for role in _ROW_ROLES}
    named = {path: role for role, path in keys.items() if role in _ROW_ROLES}
    for role, own in given.items():
        is_left = chosen and role in ANNOTATION_ROLES and role not in keys
        own[:] = [] if is_left else [name for name in own if named.get(name, role) == role]
    annotations = [given[role][0] for role in ANNOTATION_ROLES if given[role]]
    annotations += [name for name in chosen if name in names]
    ids = [name for name in names if name == keys.get("id", "id")]
    read = [*annotations, *ids, *(given[role][0] for role in ("text", "tokens") if given[role])]
    unread = [name for name in names if isinstance(name, str) and name not in read]

    other_tasks = tuple(name for name in unread if OTHER_TASK_NAME.fullmatch(snake_case(name)))
    suspects = [
        name for name in unread if name not in (*other_tasks, *others_fields, *_CONTEXT_LISTS)
    ]
    is_predicted = side == "predictions"
    rival_lists = [
        name
        for name in suspects
        if side_named_in(name) == side or (is_predicted and ANSWER_NAME.fullmatch(snake_case(name)))
    ]
    listed = [name for name in suspects if side_named_in(name) in (None, side)]
    listed.sort(key=ROLE_OF_ANNOTATIONS.__contains__)  # a usual name is then the other side's
    kinds = [Seen.UNREAD_LIST] if annotations else [Seen.UNREAD_LIST, Seen.UNREAD_ALONE]
    rivals = [name for name in rival_lists if is_predicted and PREDICTION_NAME.fullmatch(name)]

    found = [(Found.READ, name) for name in read] + [(Found.UNREAD, name) for name in unread]
    found += [(Found.ANNOTATIONS_IN, name) for name in annotations]
    found += [(Seen.UNREAD_BESIDE, name) for name in unread if annotations]
    is_plain = (
        bool(annotations)
        and not (chosen or other_tasks or rival_lists)
        and not (given["tags"] and len(annotations) > 1)
        and all(len(own) < 2 for own in given.values())
        and all(isinstance(name, str) and name not in VAGUE_NAMES for name in names)
    )
    return RowPlan(
        tuple(own[0] if own else ABSENT for own in given.values()),
        Note(((Found.SHAPE, ""), *found) if names else ()),
        tuple(layout for layout in layouts if layout.may_fit(names)),
        is_plain,
        bool(given["tags"]) or any(name in VAGUE_NAMES for name in unread),
        tuple((name, Note(tuple((kind, name) for kind in kinds))) for name in listed),
        other_tasks,
        tuple(rivals),
        tuple(rival_lists),
    )


def check_rivals(row: Mapping[Any, Any], plan: RowPlan, side: str) -> None:
    """Refuse a row that has an unread field which is named for this very side."""
    holding = (n for n in plan.rival_lists if isinstance(plain(row[n]), (list, tuple, Mapping)))
    for name in (*plan.rivals, *holding):
        usual = [key for key in plan.keys[:3] if key is not ABSENT]
        other = f" If it is no copy, name {' and '.join(map(repr, usual))} there." if usual else ""
        raise Unreadable(
            f"it has the field {name!r}, which is not read, so what is read may be a copy of the "
            f"other side. Say which field holds the {side}, as in {field_cure(side, name)}.{other}"
        )


def roles_by_content(row: Mapping[Any, Any], plan: RowPlan, side: str) -> dict[str, str | None]:
    """What names leave open: `spans`, `labels` and `label`, and keywords called `tags`."""
    entities, relations, tags, _, tokens = (plain(row.get(key)) for key in plan.keys)
    if tags is not None and (entities is not None or relations is not None):
        fits_tokens = (
            isinstance(tags, list) and isinstance(tokens, list) and len(tags) == len(tokens)
        )
        is_keywords = plan.keys[2] == "tags" and not (fits_tokens and entities is None)
        if is_keywords and not looks_like_tags(tags):
            return {"tags": None}
        if entities is not None:
            raise Unreadable(
                "it has both entities and tags. Say which to score, as in "
                f"{field_cure(side, plan.keys[0])}."
            )
    if entities is not None or tags is not None:
        return {}
    for name in VAGUE_NAMES:
        value = None if name in plan.keys else plain(row.get(name))
        if isinstance(value, Mapping):
            if is_items_by_columns(value) or any(map(is_structured, value.values())):
                return {"entities": name}
        elif isinstance(value, (list, tuple)):
            if any(map(is_structured, value)) or (not value and tokens != []):
                return {"entities": name}
            if name != "spans" and (looks_like_tags(value) or isinstance(tokens, list)):
                return {"tags": name}
    return {}
