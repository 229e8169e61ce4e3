"""The two requests that the page makes: to score the form, and for a page of documents."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from ...engine.report.markup import printable
from ..storage import File
from . import jobs
from .boxes import Settings, Typed
from .documents import Selection
from .examples import Example
from .results import Results
from .sides import MAX_BYTES, ROLES, TOO_LARGE, Sides, pasted, told_apart
from .snippet import command_line
from .workers import BUSY, Limits, Stopped, Workers

_MAX_REQUEST_BYTES = 2 * len(ROLES) * MAX_BYTES  # pasted text grows when JSON escapes it

type _Endpoint = Callable[[Request], Awaitable[JSONResponse]]


class Service:
    def __init__(self, examples: Mapping[str, Example], limits: Limits) -> None:
        self._examples = examples
        self._workers = Workers(limits)
        self._free_bytes = limits.sent_megabytes * 1e6
        self.results = Results(limits.kept_megabytes * 1e6)
        # All visitors share these, and need no worker for them. An example's ticket is its title.
        self._example_answers = {
            title: jobs.score(self._sides(example.typed, {}), Settings(example.typed))
            for title, example in examples.items()
        }

    def opening(self) -> dict[str, Any]:
        """The answer for the first example."""
        return self._example_answer(next(iter(self._examples)))

    def _example_answer(self, title: str) -> dict[str, Any]:
        return self._example_answers[title].shown | {"ticket": title}

    def routes(self) -> list[Route]:
        return [
            Route("/score", self._within_size(self._score), methods=["POST"]),
            Route("/documents", self._within_size(self._documents), methods=["POST"]),
        ]

    def _within_size(self, answer: _Endpoint) -> _Endpoint:
        """Refuse a request before reading it, if it is too large alone or beside the others."""

        async def checked(request: Request) -> JSONResponse:
            size = int(request.headers["content-length"])
            if size > min(_MAX_REQUEST_BYTES, self._free_bytes):
                return JSONResponse({"problem": TOO_LARGE if size > _MAX_REQUEST_BYTES else BUSY})
            self._free_bytes -= size
            try:
                return await answer(request)
            finally:
                self._free_bytes += size

        return checked

    async def _score(self, request: Request) -> JSONResponse:
        """The form has `typed`, each box's value as JSON, the last `ticket`, and files by role."""
        async with request.form(max_part_size=_MAX_REQUEST_BYTES) as form:
            typed, ticket = json.loads(str(form["typed"])), str(form["ticket"])
            uploads: dict[str, list[File]] = {}
            for role, part in form.multi_items():
                if isinstance(part, UploadFile):
                    uploads.setdefault(role, []).append(
                        File(part.filename or role, await part.read())
                    )
        self.results.forget(ticket)
        sides, settings = self._sides(typed, uploads), Settings(typed)
        for title, example in self._examples.items():
            is_same = Settings(example.typed).changed() == settings.changed()
            if is_same and sides == self._sides(example.typed, {}):
                return JSONResponse(self._example_answer(title))
        try:
            work = partial(jobs.score, sides, settings)
            shown, viewer = await self._workers.run(work, request.is_disconnected)
        except Stopped as reason:
            command = command_line(told_apart(sides), settings)
            problem = f"{reason} To score it on your own machine, run: {command}"
            return JSONResponse({"problem": printable(problem)})
        return JSONResponse(shown | ({"ticket": self.results.keep(viewer)} if viewer else {}))

    async def _documents(self, request: Request) -> JSONResponse:
        """The body is JSON: the `ticket`, and the fields of a Selection."""
        asked = await request.json()
        ticket = asked.pop("ticket")
        shared = self._example_answers.get(ticket)
        viewer = shared.viewer if shared else self.results.viewer(ticket)
        if viewer is None:
            return JSONResponse({"problem": "The server has forgotten this input. Press Score."})
        try:
            work = partial(jobs.documents, viewer, Selection(**asked))
            shown = await self._workers.run(work, request.is_disconnected)
        except Stopped as reason:
            return JSONResponse({"problem": str(reason)})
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
