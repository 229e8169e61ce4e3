"""Scorers that follow the definitions word for word, by trying every pairing."""

from collections import Counter
from functools import cache
from itertools import permutations, product

COREFERENCE = ("Corefer-Symbol", "Corefer-Description")


def best_credit(predicted, gold, credit):
    predicted, gold = list(predicted), list(gold)

    @cache
    def best(row, used):
        if row == len(predicted):
            return 0
        options = [
            value + best(row + 1, used | {column})
            for column, item in enumerate(gold)
            if column not in used and (value := credit(predicted[row], item))
        ]
        return max([best(row + 1, used), *options])

    return best(0, frozenset())


def overlap(a, b):
    return a[0] < b[1] and b[0] < a[1]


def items(example, symmetric=COREFERENCE, ignore_labels=(), threshold=None):
    def kept(item):
        confident = threshold is None or item.get("score", threshold) >= threshold
        return confident and item["label"] not in ignore_labels

    spans = [(e["start"], e["end"], e["label"]) if kept(e) else None for e in example["entities"]]
    relations = set()
    for relation in filter(kept, example["relations"]):
        arguments = [spans[relation["head"]], spans[relation["tail"]]]
        if all(arguments):
            ordered = sorted(arguments) if relation["label"] in symmetric else arguments
            relations.add((*ordered, relation["label"]))
    return set(filter(None, spans)), relations


def relation_credit(same, symmetric):
    def credit(p, g):
        straight = same(p[0], g[0]) and same(p[1], g[1])
        crossed = p[2] in symmetric and same(p[0], g[1]) and same(p[1], g[0])
        return p[2] == g[2] and (straight or crossed)

    return credit


def divide(part, whole):
    return part / whole if whole else 0.0


def score_documents(
    predictions, references, symmetric=COREFERENCE, ignore_labels=(), threshold=None
):
    schemes = {
        "entity_strict": lambda p, g: p == g,
        "entity_exact": lambda p, g: p[:2] == g[:2],
        "entity_partial": lambda p, g: 1 if p[:2] == g[:2] else overlap(p, g) / 2,
        "entity_type": lambda p, g: overlap(p, g) and p[2] == g[2],
        "relation": relation_credit(lambda a, b: a == b, symmetric),
        "relation_boundary": relation_credit(lambda a, b: a[:2] == b[:2], symmetric),
        "relation_overlap": relation_credit(overlap, symmetric),
    }
    ours = [items(p, symmetric, ignore_labels, threshold) for p in predictions]
    theirs = [items(r, symmetric, ignore_labels) for r in references]
    scores = {}
    for index, task in enumerate(("entity", "relation")):
        pairs = [(p[index], g[index]) for p, g in zip(ours, theirs)]
        predicted, gold, right = (
            Counter(item[2] for found in sets for item in found)
            for sets in zip(*[(p, g, p & g) for p, g in pairs])
        )
        for scheme in (name for name in schemes if name.startswith(task)):
            credit = sum(best_credit(p, g, schemes[scheme]) for p, g in pairs)
            precision, recall = divide(credit, predicted.total()), divide(credit, gold.total())
            scores[f"{scheme}_precision"], scores[f"{scheme}_recall"] = precision, recall
            scores[f"{scheme}_f1"] = divide(2 * precision * recall, precision + recall)
        scores[f"{task}_tp"] = right.total()
        scores[f"{task}_fp"] = predicted.total() - right.total()
        scores[f"{task}_fn"] = gold.total() - right.total()
        f1s = [2 * right[label] / total for label, total in (predicted + gold).items()]
        scores[f"{task}_macro_f1"] = divide(sum(f1s), len(f1s))
    reachable = [{*r[:2]} <= p[0] for p, g in zip(ours, theirs) for r in g[1]]
    return scores | {"relation_recall_ceiling": divide(sum(reachable), len(reachable))}


def leaves(value):
    if isinstance(value, (dict, list)):
        return sum(map(leaves, value.values() if isinstance(value, dict) else value))
    return value is not None


def compare_values(ours, theirs, ordered):
    """Return how many leaves are right, and how many stand in the same place on both sides."""

    def add(pairs):
        results = [compare_values(a, b, ordered) for a, b in pairs]
        return sum(r[0] for r in results), sum(r[1] for r in results)

    if isinstance(ours, dict) and isinstance(theirs, dict):
        return add((ours[key], theirs[key]) for key in ours.keys() & theirs.keys())
    if isinstance(ours, list) and isinstance(theirs, list):
        if ordered:
            return add(zip(ours, theirs))
        short, long = sorted((ours, theirs), key=len)
        return max(add(zip(short, order)) for order in permutations(long, len(short)))
    if any(value is None or isinstance(value, (dict, list)) for value in (ours, theirs)):
        return 0, 0
    return int(ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool)), 1


def rows_in(value, is_item=False):
    if isinstance(value, list):
        return sum(rows_in(item, True) for item in value)
    if isinstance(value, dict):
        return (is_item and leaves(value) > 0) + sum(map(rows_in, value.values()))
    return 0


def same_leaf(path, ours, theirs):
    return ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool)


def best_outcomes(ours, theirs, ordered, agrees=same_leaf, path="", is_item=False):
    """Try every alternative and every pairing, and return the set of those that tie for best.

    Each is (right fields, minus gold fields, lined-up fields, right rows, gold rows).
    """

    def best(outcomes):
        top = max(outcome[:3] for outcome in outcomes)
        return {outcome for outcome in outcomes if outcome[:3] == top}

    def together(parts):
        return {tuple(map(sum, zip((0,) * 5, *picked))) for picked in product(*parts)}

    def within(a, b, step="", is_item=False):
        return best_outcomes(a, b, ordered, agrees, path + step, is_item)

    if isinstance(theirs, dict) and "$one_of" in theirs:
        return best({o for other in theirs["$one_of"] for o in within(ours, other, "", is_item)})
    if isinstance(theirs, dict):
        own = ours if isinstance(ours, dict) else {}
        found = together(within(own.get(key), item, f".{key}") for key, item in theirs.items())
        right, gold, *_ = next(iter(found))
        is_row = is_item and gold != 0
        is_whole = is_row and right == -gold == leaves(ours)
        return together([found, [(0, 0, 0, is_whole, is_row)]])
    if isinstance(theirs, list):
        own = ours if isinstance(ours, list) else []
        own = own + [None] * (len(theirs) - len(own))
        table = [[within(a, b, "[]", True) for a in own] for b in theirs]
        orders = [range(len(own))] if ordered else permutations(range(len(own)), len(theirs))
        return best({o for order in orders for o in together(map(list.__getitem__, table, order))})
    if theirs is None or ours is None or isinstance(ours, (dict, list)):
        return {(0, -(theirs is not None), 0, 0, 0)}
    return {(int(agrees(path, ours, theirs)), -1, 1, 0, 0)}


def score_rows(predictions, references, ordered):
    right = sum(max(best_outcomes(p, g, ordered))[3] for p, g in zip(predictions, references))
    predicted, gold = sum(map(rows_in, predictions)), sum(map(rows_in, references))
    if not predicted + gold:
        return {}
    return {
        "row_precision": divide(right, predicted),
        "row_recall": divide(right, gold),
        "row_f1": divide(2 * right, predicted + gold),
    }


def score_records(predictions, references, ordered):
    rows = [
        (*compare_values(p, g, ordered), leaves(p), leaves(g))
        for p, g in zip(predictions, references)
    ]
    right, aligned, predicted, gold = map(sum, zip(*rows))
    return score_rows(predictions, references, ordered) | {
        "json_validity": 1.0,
        "field_accuracy": divide(right, predicted + gold - aligned),
        "field_precision": divide(right, predicted),
        "field_recall": divide(right, gold),
        "field_f1": divide(2 * right, predicted + gold),
        "document_accuracy": sum(r[0] == r[2] == r[3] for r in rows) / len(rows),
    }
