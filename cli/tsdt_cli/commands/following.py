"""`tsdt send --follow`: the lines of a growing file or of a pipe, as they come."""

import os
import queue
import secrets
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tsdt_cli.commands.batch_reader import BatchReader
from tsdt_cli.commands.catching_up import CatchingUp
from tsdt_cli.commands.delivery import Delivery
from tsdt_cli.commands.line_records import Records
from tsdt_cli.commands.marks import read_ranges
from tsdt_cli.commands.sending import Sending
from tsdt_cli.commands.terminal import output, warn
from tsdt_cli.files.examples import Roles
from tsdt_cli.files.layout import STDIN, Layout
from tsdt_service._api.limits import MAX_BODY_BYTES
from tsdt_stream._tree.document import REGRESSION
from tsdt_stream.client import Model

_PAUSE = 0.2  # seconds: between looks at a file, and the longest that a line waits for others
_LINES_AHEAD = 20_000


def follow(model: Model, layout: Layout, roles: Roles, how: Sending) -> None:
    """Send lines until the pipe ends, or until Ctrl-C."""
    if layout.others or not (layout.path == STDIN or layout.path.exists()) or layout.path.is_dir():
        raise ValueError("--follow takes one file, or a pipe")
    is_regression = (how.task or model._parameters().get("task")) == REGRESSION
    has_ids, has_begun = bool(roles.id), False
    catching_up = CatchingUp(read_ranges(model._sources()), how.n_skipped, has_ids=has_ids)
    delivery = Delivery(model, "", has_ids=has_ids, is_correcting=how.is_correcting)

    def deliver() -> None:
        nonlocal has_begun
        for part, is_known in catching_up.release():
            if not has_begun:
                delivery.source = f"{catching_up.first_mark}-{secrets.token_hex(8)}"
                if how.task or reader.categorical:
                    model._expect(reader.categorical, how.task)
            has_begun, ids = True, part.rows.ids.to_pylist() if has_ids else None
            delivery.send(part.rows._replace(ids=ids), part.first, is_known, part.mark_at)
            delivery.tell_warnings()

    with tempfile.TemporaryDirectory(prefix="tsdt-") as folder:
        reader = BatchReader(
            replace(layout, path=Path(folder, "lines")), roles._replace(is_regression=is_regression)
        )
        try:
            for lines in _batches(layout, how.batch_size):
                for rows in reader.read(lines):
                    catching_up.add(rows)
                if len(lines) < how.batch_size:
                    catching_up.note_pause()
                deliver()
            catching_up.note_end()
            deliver()
        except KeyboardInterrupt:
            warn("stopped, so the latest lines may not have been sent")
        finally:
            output.print(str(delivery.totals))


def _batches(layout: Layout, size: int) -> Iterator[list[bytes]]:
    coming: queue.Queue[bytes | Exception | None] = queue.Queue(_LINES_AHEAD)

    def read() -> None:
        try:
            for record in _records(layout):
                coming.put(record)
            coming.put(None)
        except (OSError, ValueError) as error:
            coming.put(error)

    threading.Thread(target=read, daemon=True).start()
    item: bytes | Exception | None = b""
    while isinstance(item, bytes):
        item, batch = coming.get(), []
        deadline = time.monotonic() + _PAUSE
        with suppress(queue.Empty):
            while isinstance(item, bytes):
                batch.append(item)
                if len(batch) == size:
                    break
                item = coming.get(timeout=max(deadline - time.monotonic(), 0))
        if batch:
            yield batch
    if item:
        raise item


def _records(layout: Layout) -> Iterator[bytes]:
    records = Records(layout.delimiter)
    for number, line in enumerate(_lines(layout.path), 1):
        if number > (layout.skip or 0) and (records.held or line.strip()):
            if records.n_bytes + len(line) > MAX_BODY_BYTES:
                raise ValueError(f"line {number:,} is in a row of over {MAX_BODY_BYTES >> 20} MiB")
            yield from records.add(line)
    if records.held:
        yield b"".join(records.held)


def _lines(path: Path) -> Iterator[bytes]:
    """Whole lines. A file's last line is held back until its writer has ended it."""
    # Not `sys.stdin`, whose lock a thread must not hold while Python exits.
    file = os.fdopen(os.dup(sys.stdin.fileno()), "rb") if path == STDIN else path.open("rb")
    may_grow, line = path != STDIN and path.is_file(), b""
    with file:
        while True:
            line += (piece := file.readline(MAX_BODY_BYTES + 1))
            if line.endswith(b"\n") or len(line) > MAX_BODY_BYTES:
                yield line
                line = b""
            elif not (piece or may_grow):
                yield line
                return
            elif not piece:
                now = path.stat()
                if now.st_size < file.tell() or now.st_ino != os.fstat(file.fileno()).st_ino:
                    raise ValueError(f"{path} has been cut or replaced; follow the new one afresh")
                time.sleep(_PAUSE)
