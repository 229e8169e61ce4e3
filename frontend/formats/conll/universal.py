"""CoNLL-U, with each token's tag as an attribute such as `name=B-PER` in its tenth column."""

import re

from ....engine.reading.rows import Rows
from ....engine.reading.values import columns_of
from ....engine.tasks.documents.read.groups import looks_like_tags
from ...settings import GOLD, PREDICTIONS, column_flag
from ..format import Format, Request, Source

_FIRST_WORD = re.compile(
    r"(?:\s|#.*\n)*+1(?:-\d+)?(?:\t[^\t\n]*){8}\t(_|\w+=[^\t\n]*)$", re.MULTILINE
)
_WIDTH = 10


def _decode(source: Source, request: Request) -> Rows:
    sentences: list[list[tuple[str, dict[str, str]]]] = [[]]
    lines = []
    for number, line in enumerate(source.text.split("\n"), 1):
        cells = line.rstrip().split("\t")
        if not line.strip():
            sentences += [[]] if sentences[-1] else []
        elif line.startswith("#"):
            continue
        elif len(cells) != _WIDTH:
            problem = (
                f"the line has {len(cells)} column(s) where CoNLL-U has {_WIDTH}, apart by tabs."
            )
            raise source.error(number, f"{problem} Mend it; the file may be cut off.")
        elif cells[0].isdecimal():  # and no range of words such as 1-2, nor an empty node
            lines += [] if sentences[-1] else [number]
            pairs = (part.partition("=") for part in cells[-1].split("|"))
            sentences[-1].append((cells[1], {name: value for name, _, value in pairs}))
    sentences = list(filter(None, sentences))
    name = _tag_attribute(
        source, [attributes for words in sentences for _, attributes in words], request.side
    )
    field = next(iter(source.settings.fields(request.side)), "tags")
    values = [
        {
            "tokens": [word for word, _ in words],
            field: [attributes.get(name, "O") for _, attributes in words],
        }
        for words in sentences
    ]
    is_shared = source.has_both_sides and source.settings.columns(GOLD) == source.settings.columns(
        PREDICTIONS
    )
    return source.rows(
        values, f"CoNLL-U, {name}=", lines.__getitem__, noun="sentence", holds_both_sides=is_shared
    )


def _tag_attribute(source: Source, words: list[dict[str, str]], side: str) -> str:
    values = {name: set(cells) - {None} for name, cells in columns_of(words).items()}
    tagged = [name for name, own in values.items() if looks_like_tags(list(own))]
    chosen = source.settings.fields(side) or source.settings.columns(side)
    if len(chosen) == 1 and chosen[0] in values:
        return chosen[0]
    if len(tagged) == 1 and not chosen:
        return tagged[0]
    found = (
        f"tags under {' and '.join(map(repr, tagged))}" if tagged else "no tags, such as name=B-PER"
    )
    cure = f"Name the one attribute to score, as in {column_flag(side)} {[*tagged, 'NAME'][0]}."
    raise source.error(
        None,
        f"the tenth column has {found}. {cure} For tags in another column, pass --format conll.",
    )


def _recognises(source: Source) -> bool:
    """Some files of ten columns have their tags in the place of another."""
    return bool(_FIRST_WORD.match(source.text)) and bool(_TAG_ATTRIBUTE.search(source.text))


_TAG_ATTRIBUTE = re.compile(r"[\t|]\w+=(O|[BIESLU]-[^\t|\n]+)(\||$)", re.MULTILINE)
CONLL_U = Format("conllu", ("default",), _recognises, _decode, has_columns=True)
