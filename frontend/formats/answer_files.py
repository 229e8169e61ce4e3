"""A folder with a file for each document, which holds what a model answered."""

from collections.abc import Sequence
from pathlib import PurePath

from ...engine.errors import FileError
from ...engine.reading.join.ids import JoinRules, marks_of, possible_ids
from ...engine.reading.rows import NAME_OF_FILE, Rows
from ...engine.tasks.table import TASKS
from ..settings import GOLD
from .format import Request, Source
from .json_text import parse_json

_TEXT_SUFFIXES = (".txt", ".md", ".out")


def answer_rows(sources: Sequence[Source], request: Request) -> Rows | None:
    """The answers by name, if the files are named like the gold's examples and some is no JSON."""
    settings, gold = sources[0].settings, request.gold
    paths = [PurePath(source.file.name) for source in sources]
    is_chosen = settings.format or settings.options.prediction_field or sources[0].has_both_sides
    if gold is None or is_chosen or not TASKS[settings.config].reads_generated_text:
        return None
    # Text files beside gold of tags are CoNLL.
    if gold.noun == "sentence" or any(
        p.suffix.lower() not in (".json", *_TEXT_SUFFIXES) for p in paths
    ):
        return None
    names = [path.stem for path in paths]
    if len(names) < 2 or not _name_examples(names, gold, JoinRules(settings.options)):
        return None
    texts = [source.file.decoded(settings.encoding).removeprefix("\ufeff") for source in sources]
    if all(path.suffix.lower() == ".json" and _is_json(text) for path, text in zip(paths, texts)):
        return None
    files = [source.file.name for source in sources]
    description = f"{len(files):,} files of raw answers"
    return Rows(
        texts,
        description,
        keys=list(names),
        key_name=NAME_OF_FILE,
        locate=lambda n: (files[n], None),
    )


def _name_examples(names: list[str], gold: Rows, rules: JoinRules) -> bool:
    marks = marks_of(gold, GOLD, rules, gold.id_field)
    every = possible_ids(gold, marks, GOLD, rules, gold.id_field)
    return any(ids.tells_apart() and not set(names).isdisjoint(ids.texts) for ids in every)


def _is_json(text: str) -> bool:
    try:
        return bool(parse_json("", text).values)
    except FileError:
        return False
