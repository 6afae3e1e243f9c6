"""Logs as JSON lines on standard error. No line holds a feature's value, label or id."""

import logging
import traceback
from typing import Any

import structlog
from structlog.typing import EventDict


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=structlog.processors.JSONRenderer(),
            foreign_pre_chain=[
                structlog.processors.TimeStamper("iso", key="time"),
                structlog.stdlib.add_log_level,
                structlog.stdlib.ExtraAdder(
                    ["model", "cause", "n_seen", "release", "route", "status"]
                ),
                _describe_exception,
            ],
        )
    )
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)


def _describe_exception(_logger: Any, _method: str, record: EventDict) -> EventDict:
    """Log an exception's type and place, but not its message, which could quote a value."""
    kind, _, trace = record.pop("exc_info", None) or (None, None, None)
    if kind:
        frames = traceback.extract_tb(trace)
        record["exception"] = kind.__name__
        record["stack"] = [f"{frame.filename}:{frame.lineno}" for frame in frames]
    return record
