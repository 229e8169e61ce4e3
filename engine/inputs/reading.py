"""What the readers of items share."""

from dataclasses import dataclass

from ..arrays import Array
from ..errors import Place
from ..tasks.documents.columns import Vocabularies
from .items import Items
from .rows import Column, are_given


@dataclass
class Reading:
    """What the readers of one side need besides the items."""

    place: Place
    vocabularies: Vocabularies
    texts: bool  # whether mentions with offsets need their text too
    inclusive_ends: bool
    counts_tokens: bool  # whether the user said so, which picks `start` over `start_char`
    answers: Column | None  # per example: an `Answer` if it is what a model wrote

    @property
    def predicted(self) -> bool:
        return self.place.side == "predictions"

    def generated_rows(self, items: Items) -> Array:
        """Mark the items that a model wrote as text."""
        return are_given(self.answers or [None] * len(items.counts)).repeat(items.counts)
