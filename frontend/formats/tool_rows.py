"""What a file of a tool's rows needs besides the tool's adapter: its sides, and its annotators."""

from dataclasses import replace

from ...engine.errors import shown
from ...engine.inputs.adapters.adapter import Tool, field_option, without
from ...engine.inputs.adapters.table import tool_of
from ...engine.inputs.rows import all_of
from ...engine.options import flag_of
from ..examples import Examples
from ..settings import PREDICTIONS
from .format import Source
from .keys import with_ids

_SAMPLE = 20  # the first rows may be without annotations, and so not show their tool


def tool_of_file(examples: Examples) -> Tool | None:
    """The tool that wrote these rows, if it is one that has an adapter."""
    return next(filter(None, map(tool_of, examples.values[:_SAMPLE])), None)


def tool_side(source: Source, examples: Examples, tool: Tool, side: str) -> Examples:
    """The rows of one side. They stay as the tool wrote them, for the metric to read."""
    examples = replace(examples, description=tool.name, noun="document", is_tool_export=True)
    if not all_of(examples.values, dict):
        source.check_sides_differ()
        return with_ids(examples, source.settings, side)
    if tool.annotator:
        examples = _of_one_annotator(source, examples, tool, side)
    if source.has_both_sides and side == PREDICTIONS:
        examples = _own_predictions(source, examples, tool)
    return with_ids(examples, source.settings, side)


def _own_predictions(source: Source, examples: Examples, tool: Tool) -> Examples:
    if source.settings.fields(PREDICTIONS):
        source.check_sides_differ()
        return examples
    if not any(row.get(name) for row in examples.values for name in tool.predicted_fields):
        raise source.error(
            None,
            "this file holds only one side. Give a predictions file too, or name each side's "
            "field or annotator with --reference-field and --prediction-field.",
        )
    nothing = {name: [] for name in tool.predicted_fields}
    rows = [nothing | without(row, *tool.gold_fields) for row in examples.values]
    return replace(examples, values=rows, description=f"{tool.name}, {tool.predicted_fields[0]}")


def _of_one_annotator(source: Source, examples: Examples, tool: Tool, side: str) -> Examples:
    """For tools that write a row for each annotation, so that a task may have several."""
    assert tool.annotator
    annotators, chosen = list(map(tool.annotator, examples.values)), source.settings.fields(side)
    if rows := [row for row, annotator in enumerate(annotators) if annotator in chosen]:
        examples, annotators = examples.take(rows), [annotators[row] for row in rows]
        examples = replace(examples, description=f"{tool.name}, by {' and '.join(chosen)}")
    tasks = [str(row[tool.task_key]) if tool.task_key in row else None for row in examples.values]
    first: dict[str, int] = {}
    for row, task in enumerate(tasks):
        earlier = row if task is None else first.setdefault(task, row)
        if annotators[earlier] != annotators[row]:
            names = [shown(annotators[earlier]), shown(annotators[row])]
            raise examples.error(
                row,
                f"this task was annotated by {' and by '.join(names)}. Say whose are the {side}, "
                f"as in {flag_of(field_option(side))} {names[0]}.",
            )
    return examples
