"""The one form of a document: its fields, those of its items, and the other names they go by."""

import re

ANNOTATION_FIELDS = {
    "entities": ("entities", "entity", "ents"),
    "relations": ("relations", "relation", "triples", "rels", "triple_list"),
    "tags": ("tags", "ner_tags"),
}
MEANINGS = {name: meaning for meaning, names in ANNOTATION_FIELDS.items() for name in names}
ANNOTATION_NAMES = frozenset(MEANINGS)
CONTEXT_NAMES = frozenset(("id", "text", "tokens"))

# Where an item has several names of one field, the first counts.
START = ("start_char", "start", "start_offset")
END = ("end_char", "end", "end_offset")
ENTITY_LABEL = ("label", "type", "entity_group")
MENTION_TEXT = ("text", "word", "name")
CONFIDENCE = ("score", "confidence", "probability")

# A pointer names an entity or is written in place. A phrase is always text.
HEAD_POINTER, TAIL_POINTER = ("head", "arg0"), ("tail", "arg1")
HEAD_PHRASE, TAIL_PHRASE = ("subject", "sub"), ("object", "obj")
ARGUMENT_NAMES = (*HEAD_POINTER, *TAIL_POINTER, *HEAD_PHRASE, *TAIL_PHRASE)
RELATION_LABEL = ("label", "type", "predicate", "relation", "rel")

ITEM_NAMES = frozenset(
    (
        "source",
        "target",
        "spans",
        *START,
        *END,
        *ENTITY_LABEL,
        *MENTION_TEXT,
        *CONFIDENCE,
        *ARGUMENT_NAMES,
        *RELATION_LABEL,
    )
)

# O, or a tag with a prefix or a suffix. Bare labels cannot be told from other words.
TAG = re.compile(r"O|[BIESLUM](?:[-_].+)?|.+-[BIESLU]")
