"""Files of DyGIE++ and PURE, in which the whole file shows whether it holds predictions."""

from dataclasses import replace
from typing import Any

from ...engine.inputs.adapters.adapter import Role, Unreadable
from ...engine.inputs.adapters.dygie import (
    DYGIE_GOLD,
    DYGIE_PREDICTED,
    DYGIE_ROWS,
    dygie_document,
    is_dygie,
)
from ..examples import Examples
from ..settings import GOLD
from .format import Format, Request, Source
from .json_files import is_json, json_examples
from .keys import with_ids
from .tool_rows import tool_of_file


def _recognises(source: Source) -> bool:
    if not is_json(source):
        return False
    examples = source.parsed(json_examples)
    return tool_of_file(examples) in (None, DYGIE_ROWS) and any(map(is_dygie, examples.values))


def _read(source: Source, request: Request) -> Examples:
    examples, side, settings = source.parsed(json_examples), request.side, source.settings
    for position, example in enumerate(examples.values):
        if not isinstance(example, dict):
            raise examples.error(position, "a DyGIE++ document must be a JSON object.")
    has_predictions = any(field in row for row in examples.values for field in DYGIE_PREDICTED)
    if not has_predictions and source.has_both_sides and not settings.options.prediction_field:
        problem = "no document has 'predicted_ner' or 'predicted_relations'."
        raise examples.error(0, f"{problem} Give a predictions file too.")
    role = Role(side, settings.fields(side), settings.options)
    usual = DYGIE_PREDICTED if side != GOLD and has_predictions else DYGIE_GOLD
    fields = role.chosen or tuple(usual)
    documents: list[dict[str, Any]] = []
    try:
        for example in examples.values:
            documents.append(dygie_document(example, fields, role))
    except Unreadable as problem:
        raise examples.error(len(documents), str(problem)) from None
    description = f"DyGIE++, {' and '.join(fields)}"
    examples = replace(examples, values=documents, description=description, noun="document")
    return with_ids(examples, settings, side)


DYGIE = Format("dygie", ("default",), _recognises, _read)
