"""Read a prediction and its reference, and bring their offsets into one unit."""

from functools import lru_cache, partial
from typing import Any

from ....errors import Unreadable
from ....options import Options
from ....reading.values import plain
from ..tools.layout import BY_LINES, UNANSWERED
from .document import Document
from .items import RowContext
from .probes import probe_offsets
from .recounting import ENCODINGS, decoding, respace, without_edge_spaces
from .shapes import SideReader
from .tags import settle_tags
from .units import CHARACTERS, TOKENS, settle_units


class PairReader:
    def __init__(self, side_reader: type[SideReader], options: Options) -> None:
        self._ours, self._theirs = (
            side_reader("predictions", options),
            side_reader("references", options),
        )
        self._options = options
        self._is_inclusive = tuple(map(options.has_inclusive_ends, ("predictions", "references")))

    def __reduce__(self) -> tuple[Any, ...]:
        """Plans are not copied or pickled, but made again."""
        return pair_reader, (type(self._ours), self._options)

    def side_readers(self) -> tuple[SideReader, SideReader]:
        return self._ours, self._theirs

    def read(
        self, prediction: Any, reference: Any, contexts: tuple[RowContext, RowContext]
    ) -> tuple[Document, Document]:
        """Raises `Unreadable`, which says whose the fault is."""
        try:
            theirs = self._theirs.read(reference, None, contexts[1])
        except Unreadable as problem:
            problem.side = "references"
            raise
        if UNANSWERED in theirs.notes:  # with no gold, a prediction is neither right nor wrong
            return Document([]), theirs
        ours = self._ours.read(prediction, theirs, contexts[0])
        if self._options.only_shared and UNANSWERED in ours.notes:
            return ours, Document([])
        if ours.tags is not None or theirs.tags is not None:
            settle_tags(ours, theirs, (_is_empty_list(prediction), _is_empty_list(reference)))
        if ours.fault and (ours.has_spans or theirs.has_spans or theirs.tags):
            raise ours.fault
        text, tokens = theirs.text or ours.text, theirs.tokens or ours.tokens
        if text or tokens:
            for document in (ours, theirs):
                own_text = None if document.tags else document.text or text
                document.source = own_text or document.tokens or tokens
        if ours.has_spans or theirs.has_spans:
            self._settle_offsets(ours, theirs, may_differ=bool(tokens or ours.tags or theirs.tags))
        return ours, theirs

    def _settle_offsets(self, ours: Document, theirs: Document, may_differ: bool) -> None:
        common_text = None
        if may_differ or ours.unit or theirs.unit:
            for document in (ours, theirs):
                if document.unit in ENCODINGS:
                    _decode_offsets(document, "predictions" if document is ours else "references")
            _check_token_counts(ours, theirs)
            if (
                may_differ
                and not _have_only_tokens(ours, theirs)
                or TOKENS in (ours.unit, theirs.unit)
            ):
                common_text = settle_units(ours, theirs)
        for document, is_inclusive in zip((ours, theirs), self._is_inclusive):
            if document.has_words:
                document.change_spans(partial(without_edge_spaces, source=document.source))
            if document.entities:
                probe_offsets(document, is_inclusive)
        if common_text:
            ours.source = theirs.source = common_text
        elif (
            ours.text != theirs.text
            and ours.has_spans
            and not may_differ
            and not self._options.match
        ):
            respace(ours, theirs)


@lru_cache(maxsize=16)
def pair_reader(side_reader: type[SideReader], options: Options) -> PairReader:
    """Kept between calls, so that a small one need not make its plans again."""
    return PairReader(side_reader, options)


def _is_empty_list(example: Any) -> bool:
    return isinstance(example := plain(example), (list, tuple)) and not example


def _have_only_tokens(*documents: Document) -> bool:
    """Whether nothing in these could count characters."""
    for document in documents:
        if document.tags or document.text or not document.tokens or document.unit == CHARACTERS:
            return False
    return all(span[4] is None for document in documents for span in document.spans())


def _decode_offsets(document: Document, side: str) -> None:
    unit, document.unit = document.unit or "", CHARACTERS
    if not isinstance(document.source, str):
        if document.has_spans:
            raise Unreadable(
                f"offsets in {unit} need the example's 'text'. Give it one.", side=side
            )
    elif moved := decoding(document.source, unit):
        document.move_spans(moved)


def _check_token_counts(ours: Document, theirs: Document) -> None:
    """Where offsets are line numbers, one line too few would move all later mentions."""
    if (
        ours.tokens
        and theirs.tokens
        and len(ours.tokens) != len(theirs.tokens)
        and BY_LINES in ours.notes
    ):
        raise Unreadable(
            f"it has {len(ours.tokens):,} tokens, but the gold's has {len(theirs.tokens):,}. Give "
            "each token a line on both sides."
        )
