"""Settle what each label means under the options: its name, and whether it is ignored."""

from collections.abc import Iterable

import numpy as np

from ....arrays import look_up
from ....options import Options
from ....texts import canonical
from ...renaming import DROPPED, MALFORMED, renamer
from ..columns import Vocabularies
from ..links.linked_labels import split_label
from ..links.match import LinkTable
from .chunking import Grammar

# The Symlink paper spells these two labels differently from its data.
_SPELLINGS = {"Coref-Symbol": "Corefer-Symbol", "Coref-Description": "Corefer-Description"}


class Labels:
    """All labels in order of name, so that no tie is broken by the order of the input."""

    def __init__(self, vocabularies: Vocabularies, grammar: Grammar, options: Options) -> None:
        rename = renamer(options)

        def relation_name(label: str) -> str:
            if label in (DROPPED, MALFORMED):
                return label
            return options.normalized(_SPELLINGS.get(label.strip(), label.strip()))

        split = list(map(split_label, vocabularies.entity))
        given_entities, links = [label for label, _ in split], [ids for _, ids in split]
        self.links = LinkTable(links) if links.count(None) < len(links) else None
        renamed = {label: rename(label) for label in set(given_entities)}
        entity_names = [renamed[label] for label in given_entities]
        relation_names = [relation_name(rename(label.strip())) for label in vocabularies.relation]
        self.names = sorted({*entity_names, *grammar.labels, *relation_names})
        self.codes = {name: code for code, name in enumerate(self.names)}
        # Indexed by the codes that the readers gave:
        self.of_entity = look_up(entity_names, self.codes)
        self.of_relation = look_up(relation_names, self.codes)
        self._relation_codes = vocabularies.relation
        # Indexed by the codes here:
        ignored = [DROPPED, *map(canonical, options.ignore_labels)]
        self.ignored_entity = self._mask(ignored)
        self.ignored_relation = self._mask(map(relation_name, ignored))
        self.symmetric = self._mask(map(relation_name, options.symmetric))

        # The labels that options name and that the input has:
        self.met = {
            label: True
            for label in (*options.ignore_labels, *options.symmetric)
            if canonical(label) in self.codes or relation_name(label) in self.codes
        }
        if options.label_map:
            given = (*renamed, *map(str.strip, vocabularies.relation), *grammar.given)
            self.met |= dict.fromkeys(dict(options.label_map).keys() & map(canonical, given), True)

    def make_symmetric(self, given: Iterable[str]) -> None:
        """Ignore the direction of these relations too, which are named as the input has them."""
        for label in filter(self._relation_codes.__contains__, given):
            self.symmetric[self.of_relation[self._relation_codes[label]]] = True

    def _mask(self, names: Iterable[str]) -> np.ndarray:
        marked = np.zeros(len(self.names), bool)
        marked[[self.codes[name] for name in names if name in self.codes]] = True
        return marked
