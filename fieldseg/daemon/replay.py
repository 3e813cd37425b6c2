"""Replay: frames from disk through the kernel, to files and to subscribers. Nothing is lost."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from fieldseg.batch import Problems
from fieldseg.cameras.masking import Replayed, replay_masks
from fieldseg.cameras.playlist import Playlist
from fieldseg.daemon.cover import CoverTable
from fieldseg.daemon.publish import Publisher, notice
from fieldseg.images.write import overlay, write_picture
from fieldseg.segment.develop import preview
from fieldseg.tables import csv_writer
from fieldseg.wire import Fault

_LONGEST_PAUSE_NS = 2 * 10**9

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outputs:
    masks: Path | None = None
    overlays: Path | None = None
    csv: Path | None = None
    table: CoverTable = field(default_factory=CoverTable)
    endpoint: str | None = None
    fps: float | None = None
    """The pace. By default, published frames keep their own and files are made at once."""
    lossless: bool = False
    """Wait for a subscriber, and go no faster than it does."""


@dataclass
class Summary:
    frames: int = 0
    invalid: int = 0
    cover_sum: float = 0.0
    seconds: float = 0.0

    def __str__(self) -> str:
        valid = self.frames - self.invalid
        cover = f", mean plant cover {self.cover_sum / valid:.1%}" if valid else ""
        blind = f", {self.invalid} black, blown out or frozen" if self.invalid else ""
        return (
            f"{self.frames} frame{'s' * (self.frames != 1)} in {self.seconds:.1f} s{cover}{blind}"
        )


Track = Callable[[Iterable[Replayed], int | None], Iterable[Replayed]]


def replay(
    paths: Sequence[Path],
    model: str | None,
    outputs: Outputs,
    problems: Problems,
    track: Track = lambda frames, _: frames,
) -> Summary:
    started, summary = time.monotonic(), Summary()
    folders = [folder for folder in (outputs.masks, outputs.overlays) if folder]
    playlist = Playlist(paths, problems, skip=folders)
    for folder in folders:
        playlist.check_output(folder)

    def write_pictures(replayed: Replayed) -> None:
        shot, frame, mask = replayed
        plants = (mask if mask.valid else replace(mask, fault=Fault.NONE)).array
        if outputs.masks:
            write_picture(outputs.masks / shot.name, plants)
        if outputs.overlays:
            picture = overlay(preview(frame.pixels, frame.pixel_format, frame.gains), plants)
            write_picture(outputs.overlays / shot.name.with_suffix(".jpg"), picture)

    frames = replay_masks(playlist, model, problems, write_pictures if folders else None)
    with ExitStack() as stack:
        if outputs.fps or (outputs.endpoint and not outputs.lossless):
            frames = _paced(frames, outputs.fps)
        if outputs.endpoint:
            publisher = stack.enter_context(Publisher(outputs.endpoint, lossless=outputs.lossless))
            frames = _published(frames, publisher, outputs.lossless)
        if outputs.csv:
            write_row = stack.enter_context(csv_writer(outputs.csv, outputs.table.header))
        for replayed in track(frames, playlist.length):
            if outputs.csv:
                for row in outputs.table.rows(replayed):
                    write_row(row)
            summary.frames += 1
            summary.invalid += not replayed.mask.valid
            summary.cover_sum += replayed.mask.plant_cover if replayed.mask.valid else 0
    summary.seconds = time.monotonic() - started
    return summary


def _paced(frames: Iterator[Replayed], fps: float | None) -> Iterator[Replayed]:
    due, previous_ns = 0.0, None
    for replayed in frames:
        step_ns = 0 if previous_ns is None else replayed.frame.captured_ns - previous_ns
        step = 1 / fps if fps else step_ns / 1e9 if 0 <= step_ns <= _LONGEST_PAUSE_NS else 0.1
        # After a delay it carries on from now, and does not hurry to catch up.
        due, previous_ns = max(due + step, time.monotonic()), replayed.frame.captured_ns
        time.sleep(max(due - time.monotonic(), 0))
        yield replayed


def _published(
    frames: Iterator[Replayed], publisher: Publisher, lossless: bool
) -> Iterator[Replayed]:
    if lossless:
        log.info("Waiting for a subscriber on %s", publisher.endpoint)
    while not publisher.has_subscribers(wait=0.3) and lossless:
        pass
    frame_id = 0
    for replayed in frames:
        now, unix_now = time.monotonic_ns(), time.time_ns()
        mask = replace(replayed.mask, captured_ns=now, captured_unix_ns=unix_now)
        frame_id = publisher.publish(mask).frame_id
        yield replayed
    if lossless:
        publisher.publish(notice(Fault.REPLAY_ENDED, frame_id, replayed=True))
        # Over ipc, hanging up would discard what a subscriber has not read yet.
        if publisher.endpoint.startswith("ipc://"):
            publisher.wait_until_deserted()
    publisher.flush_on_close(None if lossless else 1)
