"""The configurations. A new task is a module beside this one, and an entry here."""

from .coreference import CoreferenceTask
from .documents import DocumentTask
from .labels import LabelTask
from .records import RecordTask
from .task import AnyTask

TASKS: dict[str, type[AnyTask]] = {
    task.config: task for task in (DocumentTask, RecordTask, LabelTask, CoreferenceTask)
}
