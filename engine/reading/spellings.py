"""The names that each role goes by. Of several in a row, the first that is not None counts."""

import re
from functools import lru_cache

USUAL_KEYS: dict[str, tuple[str, ...]] = {
    "examples": (),
    "id": ("id",),
    "text": ("text",),
    "tokens": ("tokens", "words"),
    "tags": ("tags", "ner_tags"),
    "entities": ("entities", "entity", "ents"),
    "relations": ("relations", "relation", "triples", "rels", "triple_list"),
    "clusters": ("clusters",),
    "events": ("events", "event_mentions"),
    "event.trigger": ("trigger",),
    "event.label": ("label", "event_type", "type"),
    "event.arguments": ("arguments", "args"),
    "argument.role": ("role",),
    "argument.entity": ("entity_id", "entity"),
    "entity.link": ("link", "kb_id", "concept_id", "cui", "wikidata_id"),
    "entity.id": ("id",),
    "entity.start": ("start_char", "start", "start_offset"),
    "entity.end": ("end_char", "end", "end_offset"),
    "entity.length": (),
    "entity.label": ("label", "type", "entity_group", "entity_type"),
    "entity.text": ("text", "word", "name"),
    "entity.score": ("score", "confidence", "probability"),
    "relation.head": ("head", "arg0", "subject", "sub", "source", "from_id"),
    "relation.tail": ("tail", "arg1", "object", "obj", "target", "to_id"),
    "relation.label": ("label", "type", "predicate", "relation", "rel"),
    "relation.score": ("score", "confidence", "probability"),
}
ANNOTATION_ROLES = ("entities", "relations", "tags")
ROLE_OF_ANNOTATIONS = {name: role for role in ANNOTATION_ROLES for name in USUAL_KEYS[role]}
ITEM_NAMES = frozenset(
    (
        "spans",
        *(
            name
            for role, names in USUAL_KEYS.items()
            if role.startswith(("entity.", "relation."))
            for name in names
        ),
    )
) - {"id", *USUAL_KEYS["entity.link"]}
# These may as well hold a topic or a model's input, so their content says what they are.
VAGUE_NAMES = ("spans", "labels", "label")
ONE_OF = "$one_of"  # in gold: any one of these
LABEL_NAMES = ("label", "labels", "relation", "relation_type", "relation_label")

# O, or a tag with a prefix or a suffix. Bare labels cannot be told from other words.
TAG = re.compile(r"O|[BIESLUM](?:[-_].+)?|.+-[BIESLU]")
# What other data sets write for O.
OUTSIDE_TAG = re.compile(r"(?i)o|0|_|others?|out(side)?|none|null")

# Offsets may count within a sentence, so all of these that a row has make up its id.
DOCUMENT_ID = re.compile(
    r"(?i)(doc(ument)?|example|sent(ence)?|para(graph)?|file|text|record|sample|note)"
    r"[ _-]?(id|key|#|no|idx|index)|doc(ument)?|file([ _]?name)?"
)
OTHER_IDS = ("custom_id", "wnd_id", "_input_hash")
FILE_NAME = re.compile(r"(?i)file([ _]?name)?")
PANDAS_INDEX = re.compile(r"__index_level_\d+__")  # what Arrow calls an index without a name
# These may as well number the rows of one file, so they never pair the sides.
_ROW_NUMBER = re.compile(
    r"(?i)(_|g?u?u|q|pmc?|(row|question|item|instance|custom|pair|article)[ _-]?)id|idx|index"
)

# A field that is named for a side, such as `gold_tags` or `y_pred`.
SIDE_NAMES = {
    "predictions": re.compile(
        r"(?i)(.*_)?(preds?|predicted|predictions?|guess|hypothes[ie]s)(_.*)?"
    ),
    "references": re.compile(r"(?i)(.*_)?(gold|true|truth|references?|expected)(_.*)?"),
}
ANSWER_NAME = re.compile(
    r"(?i)(.*_)?(output|response|completion|answer|generated_text|generation)s?"
)
_ANNOTATION_WORDS = "|".join((*ROLE_OF_ANNOTATIONS, *VAGUE_NAMES, "ner", "clusters", "events"))
# Beside one of these, whatever it holds, a prediction's usual fields may be a copy of the gold.
ANSWER_KEYS = frozenset(
    ("output", "response", "completion", "prediction", "predictions", "predicted", "pred")
)
PREDICTION_NAME = re.compile(rf"{'|'.join(sorted(ANSWER_KEYS))}|pred(icted)?_({_ANNOTATION_WORDS})")
OTHER_TASK_NAME = re.compile(r"(?i)(.*_)?(events?|event_mentions|clusters|coref(erences?)?)(_.*)?")


def side_named_in(name: object) -> str | None:
    """The side whose annotations a name such as `predicted` or `goldTags` says that it holds."""
    words = snake_case(name)
    return next((side for side, pattern in SIDE_NAMES.items() if pattern.fullmatch(words)), None)


def snake_case(name: object) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", str(name))


@lru_cache(maxsize=4096)
def is_row_key(name: object) -> bool:
    """Whether a field may tell rows apart, and so show their order."""
    patterns = (DOCUMENT_ID, PANDAS_INDEX, _ROW_NUMBER)
    return name in ("id", *OTHER_IDS) or any(pattern.fullmatch(str(name)) for pattern in patterns)
