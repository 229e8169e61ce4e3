"""Label Studio's tasks: the full export, which has both sides, and JSON-MIN."""

from typing import Any

from ...errors import shown
from ...options import flag_of
from ..rows import all_of, plain
from .adapter import (
    READ_FROM,
    UNANSWERED,
    Document,
    Role,
    Tool,
    Unreadable,
    by_annotator,
    has_annotations,
    listed_rows,
    without,
)
from .label_studio_results import read_results, region_entities, settle_utf16

_TASK = "\0task"  # a reference's key for the task that it was read from
_BY_PEOPLE = ("annotations", "completions")  # the second is the name before version 1.0
_ANSWER_LISTS = (*_BY_PEOPLE, "predictions")
_BESIDE_ANSWERS = ("data", "drafts", "annotations_results", "predictions_results")


def _is_task(row: Document) -> bool:
    if has_annotations(row):
        return False
    is_listed = any(isinstance(plain(row.get(name)), list) for name in _ANSWER_LISTS)
    answers = [a for name in _ANSWER_LISTS for a in listed_rows(row.get(name), "result")[:1]]
    if any(isinstance(answer, dict) and "result" in answer for answer in answers):
        return True
    return is_listed and isinstance(row.get("data"), dict) and all_of(answers, int)


def _from_task(task: Document, role: Role) -> Document:
    try:
        return _read_task(task, role)
    except (KeyError, TypeError, AttributeError) as error:
        raise Unreadable(
            f"this is not laid out as a Label Studio task ({type(error).__name__}: {error}). "
            "Export the project again as JSON."
        ) from None


def _read_task(task: Document, role: Role) -> Document:
    text = _task_text(task.get("data") or {}) or role.reference.get("text")
    document = without(task, *_ANSWER_LISTS, *_BESIDE_ANSWERS) | {"text": text, _TASK: task}
    if role.chosen and all(document.get(name) is not None for name in role.chosen):
        return document  # the user's own fields
    if len(role.chosen) > 1:
        raise Unreadable(f"a side is one annotation of a task. Give {role.option} one name.")
    given = (a for name in _BY_PEOPLE for a in listed_rows(task.get(name), "result"))
    annotations = [a for a in given if not (a.get("was_cancelled") or a.get("skipped"))]
    predictions = listed_rows(task.get("predictions"), "result")
    name = role.chosen[0] if role.chosen else _usual_list(task, annotations, predictions, role)
    if name in _ANSWER_LISTS:
        answers = predictions if name == "predictions" else annotations
    else:
        answers = [a for a in (*annotations, *predictions) if name in _answer_names(a)]
    if not answers:
        # A model may have found nothing, but people say so with an empty annotation.
        document[UNANSWERED] = role.side == "references" or name != "predictions" or None
        return document | ({name: []} if role.chosen and name in _ANSWER_LISTS else {})
    part = read_results(listed_rows(_only(answers, role)["result"], "value", True), text)
    if role.chosen:
        return document | {name: part}
    return document | part | {READ_FROM: name}


def _usual_list(task: Document, annotations: list[Any], predictions: list[Any], role: Role) -> str:
    if role.side == "references":
        return "annotations"
    # An export may give only the predictions' ids.
    if not any(isinstance(prediction, dict) for prediction in predictions):
        return "annotations" if any(name in task for name in _BY_PEOPLE) else "predictions"
    if not annotations or _is_same_task(task, role.reference.get(_TASK) or {}):
        return "predictions"
    raise Unreadable(
        "this task has annotations and predictions. Say which to score, with "
        'prediction_field="annotations" or "predictions" (--prediction-field).'
    )


def _is_same_task(task: Document, other: Document) -> bool:
    ours, theirs = (listed_rows(row.get("annotations"), "result") for row in (task, other))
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


def _only(answers: list[Any], role: Role) -> Document:
    if not all(isinstance(answer, dict) for answer in answers):
        raise Unreadable("it has only the ids of its predictions. Export them in full.")
    marked = [answer for answer in answers if answer.get("ground_truth")]
    if len(answers) > 1 and len(marked) == 1 and role.side == "references":
        return marked[0]
    if len(answers) == 1:
        return answers[0]
    names = list(dict.fromkeys(name for a in answers for name in _answer_names(a)[:1]))
    problem = f"this task has {len(answers)} annotations or predictions to choose from"
    if len(names) < 2:
        raise Unreadable(
            f"{problem}, and no annotator or model tells them apart. Keep one, or choose a list "
            f'with {role.option}="annotations" or "predictions".'
        )
    raise Unreadable(
        f"{problem}, by {' and '.join(map(shown, names))}. Say whose are the {role.side}, as in "
        f"{role.option}={shown(names[0])} ({flag_of(role.option)})."
    )


def _task_text(data: Document) -> str | None:
    """A project may call its text anything. An export does not say what, so it is the longest."""
    if isinstance(data.get("text"), str):
        return data["text"]
    return max((value for value in data.values() if isinstance(value, str)), key=len, default=None)


def _region_fields(row: Document) -> list[str]:
    """JSON-MIN has the regions under the name of the project's <Labels> tag."""
    found = []
    for name, value in row.items():
        if not isinstance(value, (str, int, float)):
            first = next(iter(listed_rows(value, "labels")), None)
            if isinstance(first, dict) and "start" in first and first.get("labels") is not None:
                found.append(name)
    return found


def _is_minimal(row: Document) -> bool:
    if "annotation_id" in row and "annotator" in row and "lead_time" in row:
        return not has_annotations(row) or bool(_region_fields(row))
    return bool(_region_fields(row))


def _minimal_annotator(row: Document) -> str | None:
    return next(iter(_answer_names({"completed_by": row.get("annotator")})), None)


def _from_minimal(row: Document, role: Role) -> Document:
    names = _region_fields(row)
    document = without(row, *names)
    for name, value in () if names else row.items():
        if isinstance(value, str) and value.startswith("[{") and '"labels"' in value:
            raise Unreadable(f"its regions in {name!r} are JSON text. Parse it with json.loads.")
    text = _task_text(without(row, "annotator", "created_at", "updated_at"))
    document["text"] = text
    try:
        found = {
            name: [e for value in listed_rows(row[name], "labels") for e in region_entities(value)]
            for name in names
        }
    except KeyError, TypeError, AttributeError:
        raise Unreadable("each of its regions needs 'start', 'end' and 'labels'.") from None
    for entities in found.values():
        settle_utf16(entities, text)
    is_blank = "annotation_id" in row and row["annotation_id"] in (None, "") and not names
    if is_blank or row.get("was_cancelled"):
        return document | {UNANSWERED: True}
    if not found.keys() & role.chosen:
        found = {"entities": [entity for entities in found.values() for entity in entities]}
    return document | by_annotator(found, _minimal_annotator(row), row, role)


LABEL_STUDIO = Tool(
    "Label Studio",
    _is_task,
    _from_task,
    gold_fields=_BY_PEOPLE,
    predicted_fields=("predictions",),
    hints=frozenset(_ANSWER_LISTS),
)
LABEL_STUDIO_MIN = Tool(
    "Label Studio JSON-MIN",
    _is_minimal,
    _from_minimal,
    frozenset({"annotation_id"}),
    annotator=_minimal_annotator,
    task_key="id",
    hints=frozenset({"annotation_id", "label"}),
)
