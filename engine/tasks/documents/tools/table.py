"""The layouts. The first that fits a row reads it."""

from functools import lru_cache

from ..read.document import Seen, noted
from ..read.units import CHARACTERS, TOKENS
from .benchmarks import CLUENER, FUNSD, W2NER, from_casrel
from .brat import BRAT_ROWS
from .doccano import DOCCANO
from .docred import DOCRED
from .dygie import CROSSRE, DYGIE
from .gliner import GLINER, GLINER2
from .label_studio import LABEL_STUDIO, LABEL_STUDIO_MIN
from .langextract import LANGEXTRACT
from .layout import BY_LINES, PLAIN, Layout, layout_of
from .prodigy import PRODIGY
from .spacy_objects import SPACY_GROUPS

LAYOUTS = (
    # What the decoders of files write:
    Layout(
        "layers of tags",
        (("layered_entities",),),
        {"entities": "layered_entities"},
        TOKENS,
        has_inclusive_ends=False,
        further_notes=(noted(Seen.LAYERS), BY_LINES),
    ),
    BRAT_ROWS,
    # Annotation tools and libraries:
    LABEL_STUDIO,
    DOCCANO,
    LABEL_STUDIO_MIN,
    PRODIGY,
    LANGEXTRACT,
    SPACY_GROUPS,
    # Benchmarks and models:
    GLINER,
    GLINER2,
    Layout(
        "CasRel",
        (("triple_list_gold",), ("triple_list_pred",)),
        rewrite=from_casrel,
    ),
    Layout(
        "NYT",
        (("relationMentions",),),
        {
            "text": "sentText",
            "relations": "relationMentions",
            "relation.head": "em1Text",
            "relation.tail": "em2Text",
        },
    ),
    Layout(
        "SciER",
        (("sentence", "ner", "rel"),),
        {"text": "sentence", "entities": "ner", "relations": "rel"},
    ),
    Layout(
        "Presidio",
        (("full_text", "spans"),),
        {
            "text": "full_text",
            "entities": "spans",
            "entity.start": "start_position",
            "entity.end": "end_position",
            "entity.text": "entity_value",
        },
        CHARACTERS,
    ),
    CROSSRE,
    DYGIE,
    W2NER,
    CLUENER,
    DOCRED,
    FUNSD,
)


def layout_of_row(row: object) -> Layout:
    """For code that has no plan of the row."""
    if not isinstance(row, dict):
        return PLAIN
    return layout_of(row, _layouts_for(tuple(row)))


@lru_cache(maxsize=256)
def _layouts_for(names: tuple[object, ...]) -> tuple[Layout, ...]:
    return tuple(layout for layout in LAYOUTS if layout.may_fit(names))
