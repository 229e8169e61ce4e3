"""Which rows of `outcomes` a reader asks for."""

from typing import NamedTuple


class Filter(NamedTuple):
    """What is None lets all pass. Only errors do, but for a cell on the matrix's diagonal."""

    kind: str | None = None
    label: str | None = None  # on either side
    subject: str | None = None
    gold: str | None = None  # with `predicted`, a cell of the confusion matrix
    predicted: str | None = None

    @property
    def is_set(self) -> bool:
        return self != Filter()
