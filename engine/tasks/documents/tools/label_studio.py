"""Label Studio's tasks: the full export, which has both sides, and JSON-MIN."""

import re
from typing import Any

from ....errors import Unreadable, shown
from ....reading.keys import field_cure, field_option
from ....reading.values import all_of, joined, plain, without
from ..read.groups import has_annotations
from ..read.units import CHARACTERS
from .label_studio_results import read_results, region_entities, settle_regions
from .layout import Layout, Rewritten, Row, RowRequest, by_annotator, listed_rows, side_note

_URL = re.compile(r"(https?|s3|gs|azure-blob)://\S+|/data/\S+")
_BY_PEOPLE = ("annotations", "completions")  # the second is the name before version 1.0
_ANSWER_LISTS = (*_BY_PEOPLE, "predictions")
_BESIDE_ANSWERS = ("data", "drafts", "annotations_results", "predictions_results")


def _is_task(row: Row) -> bool:
    if has_annotations(row):
        return False
    is_listed = any(isinstance(plain(row.get(name)), list) for name in _ANSWER_LISTS)
    answers = [a for name in _ANSWER_LISTS for a in listed_rows(row.get(name))[:1]]
    if any(isinstance(answer, dict) and "result" in answer for answer in answers):
        return True
    return is_listed and isinstance(row.get("data"), dict) and all_of(answers, int)


def _from_task(task: Row, request: RowRequest) -> Rewritten:
    try:
        return _read_task(task, request)
    except (KeyError, TypeError, AttributeError) as error:
        raise Unreadable(
            f"this is not laid out as a Label Studio task ({type(error).__name__}: {error}). "
            "Export the project again as JSON."
        ) from None


def _read_task(task: Row, request: RowRequest) -> Rewritten:
    row = without(task, *_ANSWER_LISTS, *_BESIDE_ANSWERS) | {
        "text": _task_text(task.get("data") or {})
    }
    rewritten = Rewritten(row, kept=task)
    if request.chosen and all(row.get(name) is not None for name in request.chosen):
        return rewritten  # the user's own fields
    if len(request.chosen) > 1:
        raise Unreadable(
            f"a side is one annotation of a task. Give {field_option(request.side)} one name."
        )
    given = (a for name in _BY_PEOPLE for a in listed_rows(task.get(name)))
    annotations = [a for a in given if not (a.get("was_cancelled") or a.get("skipped"))]
    predictions = listed_rows(task.get("predictions"))
    name = (
        request.chosen[0]
        if request.chosen
        else _usual_list(task, annotations, predictions, request)
    )
    if name in _ANSWER_LISTS:
        answers = predictions if name == "predictions" else annotations
    else:
        answers = [a for a in (*annotations, *predictions) if name in _answer_names(a)]
    rewritten.is_choice_made = bool(answers) or name in _ANSWER_LISTS
    if not answers:
        # A model may have found nothing, but people say so with an empty annotation.
        rewritten.is_unanswered = request.side == "references" or name != "predictions"
        return rewritten
    results = listed_rows(_only(answers, request)["result"], True)
    for own, items in read_results(results, rewritten.notes).items():
        rewritten.keys[own] = key = name if own == "entities" else f"{name} (relations)"
        row[key] = items
    rewritten.notes += side_note(request, name, name == "predictions")
    return rewritten


def _usual_list(
    task: Row, annotations: list[Any], predictions: list[Any], request: RowRequest
) -> str:
    if request.side == "references":
        return "annotations"
    if request.shares_file:
        return "predictions"
    # An export may give only the predictions' ids.
    if not any(isinstance(prediction, dict) for prediction in predictions):
        return "annotations" if any(name in task for name in _BY_PEOPLE) else "predictions"
    reference = request.gold and request.gold.kept
    if not annotations or (isinstance(reference, dict) and _is_same_task(task, reference)):
        return "predictions"
    raise Unreadable(
        "this task has annotations and predictions. Say which to score, with "
        'prediction_field="annotations" or "predictions" (--prediction-field).'
    )


def _is_same_task(task: Row, other: Row) -> bool:
    ours, theirs = (listed_rows(row.get("annotations")) for row in (task, other))
    try:
        return task is other or ours == theirs
    except ValueError:  # a frame may hold arrays, which do not compare as a whole
        return repr(ours) == repr(theirs)


def _answer_names(answer: Any) -> list[str]:
    """What a user may call an annotation or a prediction."""
    if not isinstance(answer, dict):
        return []
    author = answer.get("completed_by")
    names = [author.get("email"), author.get("id")] if isinstance(author, dict) else [author]
    names.append(answer.get("model_version"))
    return [str(name) for name in names if name not in (None, "")]


def _only(answers: list[Any], request: RowRequest) -> Row:
    if not all(isinstance(answer, dict) for answer in answers):
        raise Unreadable("it has only the ids of its predictions. Export them in full.")
    marked = [answer for answer in answers if answer.get("ground_truth")]
    if len(answers) > 1 and len(marked) == 1 and request.side == "references":
        return marked[0]
    if len(answers) == 1:
        return answers[0]
    names = list(dict.fromkeys(name for a in answers for name in _answer_names(a)[:1]))
    problem = f"this task has {len(answers)} annotations or predictions to choose from"
    if len(names) < 2:
        raise Unreadable(
            f"{problem}, and no annotator or model tells them apart. Keep one, or choose a list "
            f'with {field_option(request.side)}="annotations" or "predictions".'
        )
    raise Unreadable(
        f"{problem}, by {' and '.join(map(shown, names))}. Say whose are the {request.side}, as in "
        f"{field_cure(request.side, names[0])}."
    )


def _task_text(data: Row) -> str | None:
    """A project may call its text anything. An export does not say what, so it is the longest."""
    texts = [value for value in data.values() if isinstance(value, str)]
    text = data["text"] if isinstance(data.get("text"), str) else max(texts, key=len, default="")
    return None if _URL.fullmatch(text) else text or None  # the editor fetched what stands there


def _region_fields(row: Row) -> list[str]:
    """JSON-MIN has the regions under the name of the project's <Labels> tag."""
    found = []
    for name, value in row.items():
        if not isinstance(value, (str, int, float)):
            first = next(iter(listed_rows(value)), None)
            if isinstance(first, dict) and "start" in first and first.get("labels") is not None:
                found.append(name)
    return found


def _is_minimal(row: Row) -> bool:
    if "annotation_id" in row and "annotator" in row and "lead_time" in row:
        return not has_annotations(row) or bool(_region_fields(row))
    return bool(_region_fields(row))


def _minimal_annotator(row: Row) -> str | None:
    return next(iter(_answer_names({"completed_by": row.get("annotator")})), None)


def _from_minimal(row: Row, request: RowRequest) -> Rewritten:
    names = _region_fields(row)
    for name, value in () if names else row.items():
        if isinstance(value, str) and value.startswith("[{") and '"labels"' in value:
            raise Unreadable(f"its regions in {name!r} are JSON text. Parse it with json.loads.")
    text = _task_text(without(row, "annotator", "created_at", "updated_at"))
    chosen = [name for name in names if name in request.chosen]
    try:
        regions = [region for name in chosen or names for region in listed_rows(row[name])]
        entities = joined(map(region_entities, regions))
    except KeyError, TypeError, AttributeError:
        raise Unreadable("each of its regions needs 'start', 'end' and 'labels'.") from None
    key = " and ".join(chosen or names) or "label"
    rewritten = Rewritten(without(row, *names) | {"text": text, key: entities}, {"entities": key})
    is_blank = "annotation_id" in row and row["annotation_id"] in (None, "") and not names
    rewritten.is_unanswered = bool(is_blank or row.get("was_cancelled"))
    rewritten.is_choice_made = bool(chosen)
    return rewritten if chosen else by_annotator(rewritten, _minimal_annotator(row), request)


LABEL_STUDIO = Layout(
    "Label Studio",
    tuple((name,) for name in _ANSWER_LISTS),
    unit=CHARACTERS,
    fits=_is_task,
    rewrite=_from_task,
    settle=settle_regions,
)
LABEL_STUDIO_MIN = Layout(
    "Label Studio JSON-MIN",
    (("annotation_id",), ("label",)),
    unit=CHARACTERS,
    fits=_is_minimal,
    rewrite=_from_minimal,
    settle=settle_regions,
    annotator=_minimal_annotator,
    task_key="id",
)
