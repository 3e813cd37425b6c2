"""The page's routes. Work on strokes runs on one thread, in the order it arrives."""

import asyncio
import json
import os
import shlex
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from aiohttp import web

from fieldseg.files import validating
from fieldseg.training.datasets.strokes import Stroke
from fieldseg.training.teach.album import Picture
from fieldseg.training.teach.learn import sample_colours
from fieldseg.training.teach.lesson import Lesson
from fieldseg.web.pictures import jpeg, mask_png, shrink
from fieldseg.web.server import form_response, make_app

T = TypeVar("T")

_LONGEST_SIDE, _THUMBNAIL_SIDE = 4096, 256


class _Glance(NamedTuple):
    thumbnail: bytes
    colours: np.ndarray


def teach_app(lesson: Lesson, out: Path) -> web.Application:
    routes = _Routes(lesson, out.absolute())
    app = make_app(Path(__file__).parent / "static")
    app.cleanup_ctx.append(routes.working)
    app.router.add_get("/pictures", routes.album)
    app.router.add_get("/pictures/{id}", routes.picture)
    app.router.add_get("/pictures/{id}/thumbnail", routes.thumbnail)
    app.router.add_post("/pictures/{id}/strokes", partial(routes.change, lesson.add))
    app.router.add_post("/pictures/{id}/undo", partial(routes.change, lesson.undo))
    app.router.add_post("/model", routes.save)
    return app


class _Routes:
    def __init__(self, lesson: Lesson, out: Path) -> None:
        self._lesson, self._out = lesson, out
        self._pictures = {picture.id: picture for picture in lesson.pictures}
        self._worker = ThreadPoolExecutor(1, "teach")
        self._glances: dict[Picture, Future[_Glance]] = {}

    async def working(self, _: web.Application) -> AsyncIterator[None]:
        # On Linux a thread is nice by itself, so the survey gives way to strokes.
        survey = ThreadPoolExecutor(1, "survey", partial(os.nice, 10))
        self._glances = {each: survey.submit(_glance, each) for each in self._lesson.pictures}
        yield
        survey.shutdown(cancel_futures=True)
        self._worker.shutdown()

    async def album(self, _: web.Request) -> web.Response:
        surveying = not all(glance.done() for glance in self._glances.values())
        pictures = await asyncio.to_thread(lambda: list(map(self._entry, self._lesson.pictures)))
        return web.json_response({"pictures": pictures, "surveying": surveying})

    async def picture(self, request: web.Request) -> web.Response:
        return form_response(await self._in_turn(self._whole, self._find(request)))

    async def thumbnail(self, request: web.Request) -> web.Response:
        glance = await asyncio.shield(asyncio.wrap_future(self._glances[self._find(request)]))
        return web.Response(body=glance.thumbnail, content_type="image/jpeg")

    async def change(
        self, action: Callable[[Picture, Stroke], None], request: web.Request
    ) -> web.Response:
        picture = self._find(request)
        with validating("stroke"):
            stroke = Stroke.model_validate_json(await request.read())
        await self._in_turn(action, picture, stroke)
        return form_response(await self._in_turn(self._result, picture))

    async def save(self, _: web.Request) -> web.Response:
        await self._in_turn(self._lesson.save, self._out)
        path, name = shlex.quote(str(self._out)), self._out.name
        return web.json_response(
            {
                "path": str(self._out),
                "copy": f"sudo install --backup=numbered -m 644 {path} /etc/fieldseg/",
                "config": f"model = {json.dumps(f'/etc/fieldseg/{name}', ensure_ascii=False)}",
                "run": f"fieldseg run --model {path}",
            }
        )

    def _find(self, request: web.Request) -> Picture:
        if (picture := self._pictures.get(request.match_info["id"])) is None:
            raise web.HTTPNotFound(text="This picture is not on offer any more. Reload the page.")
        return picture

    async def _in_turn(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.wrap_future(self._worker.submit(work, *arguments))

    def _entry(self, picture: Picture) -> dict[str, object]:
        learnt, glance = self._lesson.learnt, self._glances[picture]
        seen = glance.done() and not glance.exception()
        return {
            "id": picture.id,
            "name": str(picture.name),
            "strokes": len(self._lesson.examples.get(picture, ())),
            "doubt": learnt.rule.doubt(glance.result().colours) if learnt and seen else None,
        }

    def _whole(self, picture: Picture) -> dict[str, bytes]:
        rgb = self._lesson.open(picture).rgb
        return self._result(picture) | {"picture": jpeg(shrink(rgb, _LONGEST_SIDE), 92)}

    def _result(self, picture: Picture) -> dict[str, bytes]:
        lesson, canvas = self._lesson, self._lesson.open(picture)
        classes = [each.is_plant for examples in lesson.examples.values() for each in examples]
        facts = canvas.strokes().model_dump(include={"width", "height", "strokes"})
        facts |= {"id": picture.id, "name": picture.name.name, "cover": None}
        facts |= {"plant": classes.count(True), "soil": classes.count(False)}
        parts = {}
        if lesson.learnt:
            mask = canvas.mask(lesson.learnt.model)
            facts["cover"] = np.count_nonzero(mask) / mask.size
            parts["mask"] = mask_png(mask, _LONGEST_SIDE)
        return parts | {"facts": json.dumps(facts).encode()}


def _glance(picture: Picture) -> _Glance:
    rgb = picture.read()
    return _Glance(jpeg(shrink(rgb, _THUMBNAIL_SIDE), 75), sample_colours(rgb))
