"""Turn tags into spans by rules for each pair of prefixes. seqeval has the strict ones."""

import re
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from ....arrays import Array, encode, first_rows, mask, owner, run_starts
from ....errors import InputError, Place
from ....options import DECLARATIONS, Options
from ....reading.findings import Findings
from ....reading.spellings import OUTSIDE_TAG
from ....texts import canonical
from ...renaming import DROPPED, renamer
from ..columns import Mentions, Tags, item_error
from ..read.document import Seen

_PREFIXES = "OBIES"
_OUTSIDE = 0
_SAME_AS = {"L": "E", "U": "S", "M": "I"}
_MARK = re.compile(r"\[\w+\]|</?\w+>|-")  # such as [CLS] and <pad>
_PREFIXED = re.compile(r"(?P<prefix>[BIESLUM])(?:[-_](?P<label>.*))?", re.DOTALL)
_SUFFIXED = re.compile(r"(?:(?P<label>.*)[-_])?(?P<prefix>[BIESLUM])", re.DOTALL)


@lru_cache(maxsize=4096)
def _split_tag(tag: str, suffix: bool) -> tuple[str | None, str]:
    """Split a tag into its prefix, None if it has none, and its label."""
    if tag == "O":
        return "O", "_"
    if found := (_SUFFIXED if suffix else _PREFIXED).fullmatch(tag):
        return _SAME_AS.get(found["prefix"], found["prefix"]), found["label"] or "_"
    return None, tag


class _ChunkingRules(NamedTuple):
    """Each table is indexed by the previous prefix, the prefix, and whether their labels agree."""

    opens: Array  # whether a tag opens an entity
    continues: Array
    closes: Array  # whether it may follow an entity that is complete
    allowed: str  # the prefixes that the scheme has


@cache
def _chunking_rules(scheme: str | None) -> _ChunkingRules:
    opens, continues, closes = np.zeros((3, len(_PREFIXES), len(_PREFIXES), 2), bool)
    numbered = list(enumerate(_PREFIXES))
    allowed = set(_PREFIXES if scheme is None else "O")
    for (i, before), (j, prefix), same in product(numbered, numbered, (0, 1)):
        first = "_" if before == "O" else "a"
        second = "_" if prefix == "O" else "a" if same else "b"
        if scheme is None:
            # As conlleval has it. seqeval's own rule would cost an import of scikit-learn.
            inside = before in "BI" and prefix in "IE" and bool(same)
            start, end = prefix != "O" and not inside, before != "O" and not inside
        else:
            import seqeval.scheme

            spelling = {"E": "L", "S": "U"} if scheme == "BILOU" else {}
            previous, token = (
                getattr(seqeval.scheme, scheme)(f"{spelling.get(letter, letter)}-{label}")
                for letter, label in ((before, first), (prefix, second))
            )
            if token.prefix in token.allowed_prefix:
                allowed.add(prefix)
            start, inside, end = (
                rule(previous) for rule in (token.is_start, token.is_inside, token.is_end)
            )
        opens[i, j, same], continues[i, j, same], closes[i, j, same] = start, inside, end
    return _ChunkingRules(opens, continues, closes, "".join(allowed))


class Grammar:
    """The prefix and label of every known tag: the class ids first, then the strings."""

    def __init__(self, strings: Sequence[str], options: Options) -> None:
        self._options = options
        self._ids = len(options.label_names or ())
        # Reversed, so that the negative code of a string indexes it from the end.
        self._tags = [*(options.label_names or ()), *reversed(strings)]
        split = [_split_tag(tag, options.suffix) for tag in self._tags]
        rename = renamer(options)
        self._parsed = [(prefix, rename(label)) for prefix, label in split]
        self._written_labels = encode([canonical(label) for _, label in split])[0]
        self.given = [label for prefix, label in split if prefix != "O"]  # before `label_map`
        self.labels = sorted({label for prefix, label in self._parsed if prefix != "O"})

    def survey(self, tags: Tags, place: Place, found: Findings) -> None:
        """Note whether the tags that a side uses have prefixes."""
        if Seen.PREFIXED_TAG in found and all(prefix for prefix, _ in self._parsed):
            return  # there is nothing more to find
        lowest, options = int(tags.code.min(initial=0)), self._options
        used = (np.bincount(tags.code - lowest).nonzero()[0] + lowest).tolist()

        def note(kind: Seen, code: int) -> None:
            if kind not in found:
                example = owner(tags.counts, (tags.code == code).argmax())
                found.note(kind, at=(place, example), remark=self._tags[code])

        bare = []
        for code in used:
            tag, (prefix, label) = self._tags[code], self._parsed[code]
            if prefix is None and label not in (DROPPED, *options.ignore_labels):
                bare.append(code)
            elif prefix is not None and len(tag) > 1:
                note(Seen.PREFIXED_TAG, code)
            if (
                tag in ("O", "B")
                or prefix
                and len(tag) > 1
                or prefix is None
                and OUTSIDE_TAG.fullmatch(tag)
            ):
                note(Seen.MARKED_TAG, code)
            if tag == "O":
                note(Seen.O_TAG, code)
            elif (
                code in bare[-1:]
                and OUTSIDE_TAG.fullmatch(tag)
                and tag not in dict(options.label_map)
            ):
                note(Seen.OUTSIDE_TAG, code)
        marks = [code for code in bare if _MARK.fullmatch(self._tags[code])]
        if marks and Seen.MARKED_TAG in found:  # beside O, they are no labels even without prefixes
            bare = marks
            found.note(Seen.PREFIXED_TAG, remark="O")
        if bare:
            note(Seen.BARE_TAG, int(tags.code[np.isin(tags.code, bare).argmax()]))

    def check(self, tags: Tags, place: Place) -> None:
        """Refuse ids without a name, and tags that the scheme does not have."""
        options = self._options
        error = partial(item_error, tags.counts, place, "tag")
        if tags.code.max(initial=-1) >= self._ids:
            row = int((tags.code >= self._ids).argmax())
            problem = f"but label_names has only {self._ids} tags. Pass the model's full list."
            if not self._ids:
                problem = (
                    'and integer tags need label_names, such as ["O", "B-PER", "I-PER"]. If these '
                    "are a span's offsets, put each example's spans in a list of their own."
                )
            raise error(row, f"the tag is {tags.code[row]}, {problem}")
        if options.scheme and (found := self._foreign.take(tags.code)).any():
            row = int(found.argmax())
            raise error(
                row,
                f"{self._tags[tags.code[row]]!r} is not a tag of {options.scheme}. "
                f"{self._scheme_cure()}",
            )

    def _scheme_cure(self) -> str:
        prefixes = {prefix or "?" for prefix, _ in self._parsed}
        fitting = [
            f'scheme="{scheme}"'
            for scheme in DECLARATIONS["scheme"].choices
            if all(prefix in _chunking_rules(scheme).allowed for prefix in prefixes)
        ]
        if not fitting:
            return "No scheme has all these tags, so leave out the scheme."
        return f"Pass the scheme that the tags follow: {' or '.join(fitting)}, or none."

    @cached_property
    def _foreign(self) -> Array:
        allowed = _chunking_rules(self._options.scheme).allowed
        return np.array([(prefix or "?") not in allowed for prefix, _ in self._parsed], bool)

    def check_convention(self) -> None:
        """Refuse prefixes that would all be mistaken for whole labels."""
        suffix = self._options.suffix
        tags = [tag for tag in self._tags if tag.upper() != "O"]
        if not tags or any(_split_tag(tag, suffix)[0] for tag in tags):
            return
        if all(_split_tag(tag, not suffix)[0] for tag in tags):
            raise InputError(f"Tags such as {tags[0]!r} need suffix={not suffix}.")
        if all(_split_tag(tag.upper(), suffix)[0] for tag in tags):
            raise InputError(f"Tags such as {tags[0]!r} need capitals for B, I and O.")

    @cached_property
    def _identities(self) -> Array:
        """By tag code: a number that is the same for a string and for the id that names it."""
        letter = -1 if self._options.suffix else 0
        meanings = [
            ("O", "_") if label == DROPPED else (prefix and tag[letter], label)
            for tag, (prefix, label) in zip(self._tags, self._parsed)
        ]
        return encode(meanings)[0].astype(np.int32)

    def count_equal(self, predicted: Tags | None, gold: Tags) -> Array:
        """For each example, how many tokens have the same tag on both sides."""
        if not predicted:
            return np.zeros(len(gold.counts))
        ours, theirs = map(self._identities.take, (predicted.code, gold.code))
        counts = np.minimum(predicted.counts, gold.counts)  # 0 unless both sides have tags
        if (predicted.counts != gold.counts).any():
            ours = ours[(counts > 0).repeat(predicted.counts)]
            theirs = theirs[(counts > 0).repeat(gold.counts)]
        wrong_so_far = (ours != theirs).nonzero()[0].searchsorted(counts.cumsum())
        return counts - np.diff(wrong_so_far, prepend=0)

    def spans(self, tags: Tags, label_codes: dict[str, int]) -> Mentions:
        """The entities that tags mark, as spans of token positions.

        In [O, B-A, I-A, B-A] the tagged tokens are [1, 2, 3]. Runs begin at the first and the
        third of them, which gives the spans (1, 3) and (3, 4).
        """
        opens, continues, closes, _ = _chunking_rules(self._options.scheme)
        prefixes = np.array([_PREFIXES.index(p or "I") for p, _ in self._parsed], np.int8)
        labels = np.array([label_codes.get(label, -1) for _, label in self._parsed], np.int64)

        # Only tagged tokens matter: what lies between them, or between examples, acts as O.
        token = (prefixes != _OUTSIDE).take(tags.code).nonzero()[0]
        prefix, label = prefixes[tags.code[token]], labels[tags.code[token]]
        firsts = first_rows(tags.counts)
        adjacent = np.zeros(len(token) + 1, bool)
        adjacent[1:-1] = (np.diff(token) == 1) & ~mask(len(tags.code) + 1, firsts)[token[1:]]
        same = np.zeros(len(token) + 1, np.int8)
        written = self._written_labels[tags.code[token]]  # tags are cut before they are renamed
        same[1:-1] = written[1:] == written[:-1]
        before, after = np.roll(prefix, 1) * adjacent[:-1], np.roll(prefix, -1) * adjacent[1:]

        # An entity runs from the first opening tag in a run of continuing tags to the run's end.
        begins_run = ~continues[before, prefix, same[:-1]]
        run = begins_run.cumsum() - 1
        run_ends = np.append(begins_run.nonzero()[0][1:], len(token)) - 1
        first = opens[before, prefix, same[:-1]].nonzero()[0]
        first = first[run_starts(run[first])]
        last = run_ends[run[first]]
        complete = closes[prefix[last], after[last], same[last + 1]]
        first, last = first[complete], last[complete]

        counts = np.diff(token[first].searchsorted(firsts), append=len(first))
        shift = firsts.repeat(counts)
        start, end = token[first] - shift, token[last] + 1 - shift
        return Mentions(counts, start, end, label[first], np.full(len(first), np.inf), None)
