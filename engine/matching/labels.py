"""Settle what each label means under the options: its name, and whether it is ignored."""

from collections.abc import Iterable

import numpy as np

from ..arrays import integers
from ..inputs.columns import Vocabularies
from ..options import Options

# The Symlink paper spells these two labels differently from its data.
_SPELLINGS = {"Coref-Symbol": "Corefer-Symbol", "Coref-Description": "Corefer-Description"}


class Labels:
    """All labels in order of name, so that no tie is broken by the order of the input."""

    def __init__(
        self, vocabularies: Vocabularies, from_tags: Iterable[str], options: Options
    ) -> None:
        def relation_name(label: str) -> str:
            label = label.strip()
            return options.normalized(_SPELLINGS.get(label, label))

        relation_names = list(map(relation_name, vocabularies.relation))
        self.names = sorted({*vocabularies.entity, *from_tags, *relation_names})
        self.codes = {name: code for code, name in enumerate(self.names)}
        # Indexed by the codes that the readers gave:
        self.of_entity = integers([self.codes[name] for name in vocabularies.entity])
        self.of_relation = integers([self.codes[name] for name in relation_names])
        # Indexed by the codes here:
        self.ignored_entity = self._mask(options.ignore_labels)
        self.ignored_relation = self._mask(map(relation_name, options.ignore_labels))
        self.symmetric = self._mask(map(relation_name, options.symmetric))

    def _mask(self, names: Iterable[str]) -> np.ndarray:
        marked = np.zeros(len(self.names), bool)
        marked[[self.codes[name] for name in names if name in self.codes]] = True
        return marked
