"""The page's HTML. page.js fills it in, and page.css lays it out."""

import json
from collections.abc import Mapping

from ...engine.report.markup import Html, element, join, note
from ...engine.report.page import section
from .boxes import BOXES, Box
from .controls import button, input_element, labelled, menu
from .examples import Example
from .results import LIFETIME_MINUTES
from .sides import MAX_BYTES, MAX_MEGABYTES, ROLES, TOO_LARGE

_HINTS = {
    "gold": "Paste Symlink JSON, JSON Lines, CoNLL columns, CSV or DyGIE++ lines.",
    "predictions": "Leave empty if the gold file holds the predictions too.",
    "second": "Optional: it is tested against the first.",
}


def layout(examples: Mapping[str, Example], opening: Mapping[str, object]) -> Html:
    """`opening` is the server's answer for the first example, so that no request is needed."""
    setup = {
        "defaults": dict.fromkeys(ROLES, "") | {name: box.default for name, box in BOXES.items()},
        "examples": {title: example.typed for title, example in examples.items()},
        "opening": opening,
        "roles": ROLES,
        "maxBytes": MAX_BYTES,
        "tooLarge": TOO_LARGE,
    }
    parts = [_header(examples), _summary(), _form(), _tabs()]
    return section(element("div", *parts, id="space", data_setup=json.dumps(setup)))


def _header(examples: Mapping[str, Example]) -> Html:
    purpose = "Score entities, relations, tags, triples and JSON records, and see what went wrong."
    buttons = [button(title, data_example=title) for title in examples]
    return element(
        "header",
        element("h1", "Symlink metric"),
        element("p", purpose),
        element("div", element("span", "Examples:"), *buttons, id="examples"),
    )


def _summary() -> Html:
    stale = "These results are of an earlier input. Press Score to bring them up to date."
    return element(
        "div",
        element("p", stale, id="stale", class_="sl-notice", role="status"),
        element("p", "There are no results for this input.", id="unscored", class_="sl-note"),
        element(
            "div",
            element("div", id="verdict"),
            element("div", id="headline"),
            element("ul", id="read"),
            element("div", id="notices"),
            class_="result",
        ),
        id="summary",
    )


def _form() -> Html:
    options = [_box(name, box) for name, box in BOXES.items() if name != "task"]
    privacy = (
        f"Upload or drop files or a zip, up to {MAX_MEGABYTES} MB a side. "
        "Nothing is sent until you press Score. "
        f"The server forgets it within {LIFETIME_MINUTES} minutes, and no other visitor sees it."
    )
    return element(
        "form",
        *map(_side, ROLES),
        _box("task", BOXES["task"]),
        element("details", element("summary", "Options"), *options, id="options"),
        element(
            "div",
            element("button", "Score", type="submit"),
            element("p", id="progress", role="status"),
            element("p", id="problem", class_="sl-problem", role="alert"),
            element("div", id="cures"),
            id="actions",
        ),
        note(privacy),
        id="inputs",
        autocomplete="off",
    )


def _side(role: str) -> Html:
    title = ROLES[role]
    return labelled(
        title,
        f"box-{role}",
        _code_box(id=f"box-{role}", name=role, placeholder=_HINTS[role]),
        element("p", id=f"files-{role}", class_="files", role="status"),
        input_element(id=f"chooser-{role}", type="file", multiple="", hidden="", data_role=role),
        element(
            "div",
            button(f"Upload {title.lower()}", data_upload=role),
            button("Clear", data_clear=role, aria_label=f"Clear {title.lower()}"),
            class_="buttons",
        ),
        data_side=role,
    )


def _box(name: str, box: Box) -> Html:
    identity = {"id": f"box-{name}", "name": name, "aria_describedby": f"help-{name}"}
    if isinstance(box.default, bool):
        control = input_element(type="checkbox", **identity)
    elif box.choices:
        control = menu(box.choices, **identity)
    elif box.holds_json:
        control = _code_box(**identity)
    else:
        control = input_element(type="text", **identity)
    help_text = element("small", box.help, id=f"help-{name}")
    return labelled(box.title, identity["id"], control, help_text, data_tasks=" ".join(box.tasks))


def _code_box(**attributes: str) -> Html:
    return element("textarea", rows=4, spellcheck="false", **attributes)


def _tabs() -> Html:
    def part(name: str, tag: str = "div") -> Html:
        return element(tag, id=name)

    python = [element("h3", "The same in Python"), part("snippet", "pre")]
    panels = {
        "Scores": part("scores"),
        "Labels": part("breakdown"),
        "Thresholds": part("thresholds"),
        "Documents": join([part("filters", "form"), part("documents")]),
        "Compare": part("comparison"),
        "Export": element("div", part("downloads"), *python, id="export"),
    }
    tabs = [
        button(title, role="tab", id=f"tab-{title}", aria_controls=f"panel-{title}")
        for title in panels
    ]
    shown = [
        element(
            "div", content, role="tabpanel", id=f"panel-{title}", aria_labelledby=f"tab-{title}"
        )
        for title, content in panels.items()
    ]
    tab_list = element("div", *tabs, role="tablist")
    return element("div", tab_list, *shown, id="details", class_="result")
