"""The two requests that the page makes: to score the form, and for a page of documents."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from ...engine.notices import collect_notices
from ...engine.report.markup import element, join, printable
from ..storage import File
from .boxes import Settings, Typed
from .documents import Selection, document_page
from .examples import Example
from .results import Results
from .sides import MAX_BYTES, ROLES, TOO_LARGE, Sides, pasted
from .wording import in_page_words
from .workbench import Scored, run

_MAX_REQUEST_BYTES = 2 * len(ROLES) * MAX_BYTES  # pasted text grows when JSON escapes it
_RUNS_AT_ONCE = 4
_OPENING_TICKET = "opening"


class Service:
    def __init__(self, examples: Mapping[str, Example]) -> None:
        self._examples = examples
        self._free_runs = asyncio.Semaphore(_RUNS_AT_ONCE)
        self.results = Results()
        first = next(iter(examples.values()))
        self._opening = _run_with_notices(self._sides(first.typed, {}), Settings(first.typed))

    def opening(self) -> dict[str, Any]:
        """The answer for the first example, which all visitors share."""
        return {"ticket": _OPENING_TICKET, "parts": self._opening.parts}

    def routes(self) -> list[Route]:
        return [
            Route("/score", self._score, methods=["POST"]),
            Route("/documents", self._documents, methods=["POST"]),
        ]

    async def _score(self, request: Request) -> JSONResponse:
        """The form has `typed`, each box's value as JSON, the last `ticket`, and files by role."""
        if int(request.headers["content-length"]) > _MAX_REQUEST_BYTES:
            return JSONResponse({"problem": TOO_LARGE})
        async with request.form(max_part_size=_MAX_REQUEST_BYTES) as form:
            typed, ticket = json.loads(str(form["typed"])), str(form["ticket"])
            uploads: dict[str, list[File]] = {}
            for role, part in form.multi_items():
                if isinstance(part, UploadFile):
                    uploads.setdefault(role, []).append(
                        File(part.filename or role, await part.read())
                    )
        sides = self._sides(typed, uploads)
        async with self._free_runs:
            return await run_in_threadpool(self._answer, sides, Settings(typed), ticket)

    def _answer(self, sides: Sides, settings: Settings, ticket: str) -> JSONResponse:
        viewer = None
        try:
            scored = _run_with_notices(sides, settings)
            viewer, answer = scored.viewer, {"parts": scored.parts}
        except ValueError as error:
            answer = {"problem": printable(_worded(str(error), sides))}
        finally:
            ticket = self.results.keep(viewer, replaced=ticket)
        return JSONResponse(answer | {"ticket": ticket})

    async def _documents(self, request: Request) -> JSONResponse:
        """The body is JSON: the `ticket`, and the fields of a Selection."""
        asked = await request.json()
        ticket = asked.pop("ticket")
        viewer = self._opening.viewer if ticket == _OPENING_TICKET else self.results.viewer(ticket)
        if viewer is None:
            return JSONResponse({"problem": "The server has forgotten this input. Press Score."})
        shown = await run_in_threadpool(document_page, viewer, Selection(**asked))
        return JSONResponse({"parts": {"documents": shown}})

    def _sides(self, typed: Mapping[str, Typed], uploads: Mapping[str, Sequence[File]]) -> Sides:
        sides = {}
        for role in ROLES:
            if role in uploads:
                sides[role] = sorted(uploads[role])
            elif (text := str(typed.get(role, ""))).strip():
                sides[role] = [self._as_file(role, text)]
        return sides

    def _as_file(self, role: str, text: str) -> File:
        """Text goes by an example's name only if it is that example's, to the letter."""
        for example in self._examples.values():
            if example.typed.get(role) == text:
                return example.files[role]
        return pasted(role, text)


def _run_with_notices(sides: Sides, settings: Settings) -> Scored:
    with collect_notices() as notices:
        scored = run(sides, settings)
    worded = [_worded(notice, sides) for notice in notices]
    scored.parts["notices"] = join(element("p", text, class_="sl-notice") for text in worded)
    return scored


def _worded(message: str, sides: Sides) -> str:
    return in_page_words(message, [file.name for files in sides.values() for file in files])
