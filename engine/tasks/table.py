"""The configurations. A new task is a module beside this one, and an entry here."""

from .coreference.task import CoreferenceTask
from .documents.task import DocumentTask
from .events.task import EventTask
from .labels.task import LabelTask
from .records.task import RecordTask
from .task import AnyTask

TASKS: dict[str, type[AnyTask]] = {
    task.config: task for task in (DocumentTask, RecordTask, LabelTask, CoreferenceTask, EventTask)
}
