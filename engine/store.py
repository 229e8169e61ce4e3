"""The examples that `add` and `add_batch` keep for `compute`."""

from collections.abc import Callable
from threading import RLock
from typing import Any

from .reading.join.sides import Joined, pair_as_given
from .scorer import Scorer
from .tasks.task import AnyTask, Purpose


class Store:
    """Examples stay until they have been scored. Threads may add more while that goes on."""

    def __init__(self, examples: AnyTask | None = None) -> None:
        self._examples = examples
        # During a `compute`, what is added goes here too. If it succeeds, only these are left.
        self._newer: AnyTask | None = None
        self._changing, self._scoring = RLock(), RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Locks cannot be copied or pickled, so a copy makes its own."""
        return Store, (self._examples,)

    def __len__(self) -> int:
        return self._examples.size if self._examples else 0

    def add(self, predictions: Any, references: Any, scorer: Scorer) -> None:
        """Keep all of the examples or, if one is refused, none."""
        with self._changing:
            examples = self._examples or scorer.task(Purpose.STORE)
            self._added(examples, examples.add(predictions, references, scorer.options), scorer)

    def add_pair(self, prediction: Any, reference: Any, scorer: Scorer) -> None:
        """Keep one pair, as it is given."""
        sides = pair_as_given(prediction, reference)
        with self._changing:
            examples = self._examples or scorer.task(Purpose.STORE)
            examples.add_joined(sides, scorer.options)
            self._added(examples, sides, scorer)

    def _added(self, examples: AnyTask, sides: Joined, scorer: Scorer) -> None:
        self._examples = examples
        if newer := self._newer:
            newer.add_joined(sides, scorer.options)

    def clear(self) -> None:
        with self._changing:
            self._examples = self._newer = None

    def spend[ScoredT](self, score: Callable[[AnyTask | None], ScoredT]) -> ScoredT:
        """Call `score` on a copy of what is kept, and forget that only if the call returns."""
        if not self._examples:
            return score(None)
        spent = None
        try:
            with self._scoring:
                try:
                    result = score(self._start_scoring())
                    with self._changing:
                        if newer := self._newer:  # else the store was cleared meanwhile
                            spent, self._newer = self._examples, None
                            self._examples = newer if newer.size else None
                finally:
                    self._newer = None
            return result
        except BaseException:
            # An interrupt may come after the examples are forgotten, and take the result with it.
            with self._changing:
                self._examples = self._examples or spent
            raise

    def _start_scoring(self) -> AnyTask | None:
        with self._changing:
            if not self._examples:
                return None
            self._newer = type(self._examples)(Purpose.STORE)
            return self._examples.copy()
