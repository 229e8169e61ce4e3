"""The Documents tab: its filters, and one page of the viewer."""

import json
import math
from dataclasses import dataclass

from ...engine.report.filters import Filter
from ...engine.report.markup import Html, element, join
from ...engine.report.viewer import PAGE_SIZE, Viewer
from .controls import button, input_element, labelled, menu


@dataclass(frozen=True)
class Selection:
    """What the tab's controls hold. An empty filter lets everything pass."""

    subject: str = ""
    kind: str = ""
    label: str = ""
    cell: str = ""  # of the confusion matrix: gold's label and the predicted one, as JSON
    find: str = ""  # a part of an id
    page: int = 1


def filters(viewer: Viewer) -> Html:
    menus = {
        "subject": ("Errors of", viewer.subjects),
        "kind": ("Kind of error", {kind: kind.replace("_", " ") for kind in viewer.kinds}),
        "label": ("Label", {label: label for label in viewer.labels if label}),
    }
    fields = [
        labelled(title, name, menu({"": "Any"} | choices, id=name, name=name))
        for name, (title, choices) in menus.items()
    ]
    find = labelled("Find an id", "find", input_element(id="find", name="find", type="search"))
    cell = element(
        "p",
        input_element(id="cell", name="cell", type="hidden"),
        element("span", id="cell-name"),
        button("Show all", id="all-cells"),
        id="chosen-cell",
        hidden="",
    )
    pager = [
        button("Previous", data_step=-1),
        element("label", "Page", for_="page"),
        input_element(id="page", name="page", type="number", min=1, value=1),
        element("span", id="page-count"),
        button("Next", data_step=1),
    ]
    return join([*fields, find, cell, element("div", *pager, id="pager")])


def document_page(viewer: Viewer, selection: Selection) -> Html:
    """The page that is asked for, or the nearest that there is."""
    cell = json.loads(selection.cell or "[]")
    asked = Filter(
        selection.kind or None, selection.label or None, selection.subject or None, *cell
    )
    examples = viewer.ranked(asked, selection.find.strip() or None)
    pages = max(1, math.ceil(len(examples) / PAGE_SIZE))
    page = min(max(selection.page, 1), pages)
    shown = viewer.show(examples[(page - 1) * PAGE_SIZE : page * PAGE_SIZE], asked)
    steps = [
        button("Previous page", data_step=-1, aria_disabled=str(page == 1).lower()),
        element("span", f"Page {page:,} of {pages:,}"),
        button("Next page", data_step=1, aria_disabled=str(page == pages).lower()),
    ]
    foot = element("div", *steps, id="foot-pager") if pages > 1 else None
    return element("div", shown, foot, data_page=page, data_pages=pages)
