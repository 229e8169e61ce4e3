"""Refuse files that would be scored without complaint and yet wrongly."""

from collections.abc import Sequence
from dataclasses import replace

from ..engine.errors import InputError
from ..engine.inputs.checks import check_ends
from ..engine.inputs.probes import Sign
from ..engine.inputs.survey import merge_surveys
from ..engine.scorer import Scorer
from ..engine.tasks.documents.task import DocumentTask
from ..engine.tasks.task import Purpose
from .examples import Examples
from .settings import GOLD, ReadSettings

_SAMPLE = 100


def check_annotated(gold: Examples, settings: ReadSettings) -> None:
    """Gold that has nothing to find would give every system a zero."""
    if settings.config == DocumentTask.config:
        is_annotated = any(
            _may_have_items(v, settings) for v in (gold.values[:_SAMPLE], gold.values)
        )
    else:
        is_annotated = any(gold.values)
    if not is_annotated:
        raise gold.error(
            0,
            "the gold has no annotations at all. It may be an unlabelled release, or the files "
            "may be swapped. If it holds clusters, pass --coreference.",
        )


def _may_have_items(references: list[object], settings: ReadSettings) -> bool:
    """True too where the metric has a better message, as for a field that it does not know."""
    options = replace(settings.options, ignore_labels=(), label_map=(), prediction_field=())
    try:
        counts = Scorer(DocumentTask, options).count([{}] * len(references), references)
    except ValueError:
        return True
    found = counts.survey.gold
    if found.first_stray_field or (
        references and options.reference_field and not found.has_chosen_field
    ):
        return True
    return any(counts.overall(f"{subject}_gold") for subject in DocumentTask.subjects)


def check_ends_agree(
    parts: Sequence[Examples], side: str, gold: Examples, settings: ReadSettings
) -> None:
    """The metric judges ends by a whole side, in which one odd file would be outvoted."""
    if len(parts) < 2 or settings.config != DocumentTask.config:
        return
    options, problems, has_sound_file = settings.options, [], False
    if side == GOLD:
        options = replace(options, prediction_field=())
    references = dict(zip(gold.ids or (), gold.values))
    for part in parts:
        values, task = part.values[:_SAMPLE], DocumentTask(Purpose.SCORE)
        others = [{}] * len(values)
        if side != GOLD and part.ids:  # for the text that a prediction may lack
            others = [references.get(key, {}) for key in part.ids[:_SAMPLE]]
        try:
            task.add(*((others, values) if side == GOLD else (values, others)), options)
        except ValueError:
            continue  # scoring will raise it, with its place
        found = merge_surveys([run.survey for run in task.runs]).sides()[side]
        try:
            check_ends(side, found, options)
            has_sound_file |= found.spans_probed > found.signs.get(Sign.ENDS.name, 0)
        except InputError:
            problems.append((part, found.first_signs[Sign.ENDS.name].rpartition(f" in {side}")[0]))
    if problems and has_sound_file:
        part, evidence = problems[0]
        kind = "exclusive" if options.has_inclusive_ends(side) else "inclusive"
        raise part.error(
            0,
            f"this file's ends are {kind}, unlike those of the files beside it: {evidence}. "
            "Give all files the same convention.",
        )
