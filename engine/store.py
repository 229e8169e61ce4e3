"""The examples that `add` and `add_batch` keep for `compute`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .scorer import Scorer
from .tasks.task import AnyTask, Purpose

# It is not an attribute, so that a metric can be copied and pickled.
_STORING = threading.RLock()


class Store:
    def __init__(self) -> None:
        self._examples: AnyTask | None = None

    def __len__(self) -> int:
        return self._examples.size if self._examples else 0

    def add(self, predictions: Any, references: Any, scorer: Scorer) -> None:
        """Keep all of the examples or, if one is refused, none."""
        with _STORING:
            examples = self._examples or scorer.task(Purpose.STORE)
            examples.add(predictions, references, scorer.options)
            self._examples = examples

    def clear(self) -> None:
        self._examples = None

    @contextmanager
    def taken(self) -> Iterator[AnyTask | None]:
        """Hand out a copy of what is kept. It is forgotten unless the block fails."""
        with _STORING:
            examples, self._examples = self._examples, None
        try:
            yield examples and examples.copy()
        except BaseException:
            self._examples = examples or self._examples
            raise
