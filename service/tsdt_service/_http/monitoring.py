"""Prometheus metrics, and a line in the log for each request that fails."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Iterator
from functools import cache
from typing import Any

import prometheus_client as prometheus
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tsdt_service._api.limits import MAX_NAME
from tsdt_service._hosting.registry import Registry
from tsdt_service._http.responses import REFUSALS
from tsdt_service._model.view import STATUS

router = APIRouter(responses=REFUSALS)
_log = logging.getLogger("tsdt")

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
# By the field of a model's description, or of its status.
_PER_MODEL = {
    "n_seen": (CounterMetricFamily, "events", "Events learnt."),
    "n_drifts": (CounterMetricFamily, "drifts", "Drift alarms."),
    "version": (GaugeMetricFamily, "version", "The tree's version."),
    "release": (GaugeMetricFamily, "release", "The release that is served, while one is."),
    "n_leaves": (GaugeMetricFamily, "leaves", "The tree's leaves."),
    "accuracy": (GaugeMetricFamily, "accuracy", "Test-then-train accuracy."),
    "recent_accuracy": (GaugeMetricFamily, "recent_accuracy", "The latest predictions' accuracy."),
    "mae": (GaugeMetricFamily, "mae", "A regression's test-then-train mean absolute error."),
    "recent_mae": (GaugeMetricFamily, "recent_mae", "The latest predictions' mean absolute error."),
    "r2": (GaugeMetricFamily, "r2", "A regression's test-then-train R squared."),
    "recent_r2": (GaugeMetricFamily, "recent_r2", "The latest predictions' R squared."),
    "recent_roc_auc": (GaugeMetricFamily, "recent_roc_auc", "The latest predictions' ROC AUC."),
    "recent_log_loss": (GaugeMetricFamily, "recent_log_loss", "The latest predictions' log loss."),
    "n_warnings": (GaugeMetricFamily, "warnings", "The warnings that hold."),
    "is_behind": (
        GaugeMetricFamily,
        "release_behind",
        "1 if the served release has fallen behind.",
    ),
    "input_shift": (GaugeMetricFamily, "input_shift", "The share of the latest rows in a shift."),
    "n_pending": (GaugeMetricFamily, "pending_predictions", "Predictions that await a label."),
    "n_expired": (CounterMetricFamily, "expired_predictions", "Predictions that got no label."),
}


class Monitor(Collector):
    def __init__(self, registry: Registry) -> None:
        self._models = registry
        self.metrics = prometheus.CollectorRegistry()
        self.requests = prometheus.Histogram(
            "tsdt_request_seconds",
            "The time to answer a request.",
            ["route", "status"],
            buckets=_SECONDS,
            registry=self.metrics,
        )
        prometheus.ProcessCollector(registry=self.metrics)
        self.metrics.register(self)

    def collect(self) -> Iterator[Metric]:
        models = self._models
        listings: list[Any] = models.listings()
        gauges = {
            "models": ("Models on disk.", len(listings)),
            "models_damaged": (
                "Models that cannot be loaded.",
                sum("damaged" in m for m in listings),
            ),
            "models_failed": ("Models that met a bug.", sum("failed" in m for m in listings)),
            "models_loaded": ("Models in memory.", len(models.loaded)),
            "loaded_bytes": ("The estimated size of the models in memory.", models.loaded_bytes),
            "waiting_bytes": ("Bodies that arrive or wait for an answer.", models.bodies.n_bytes),
            "parsed_bytes": ("What bodies take once parsed.", models.parsed.n_bytes),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"tsdt_{name}", meaning, value)
        yield CounterMetricFamily("tsdt_unloads", "Models unloaded for room.", models.n_unloads)
        listings = [
            {"input_shift": 0, "n_warnings": len(each["warnings"]), **each, **each.get(STATUS, {})}
            for each in listings
            if not each.keys() & {"recovering", "failed", "damaged"}
        ]
        for field, (kind, name, meaning) in _PER_MODEL.items():
            family: Any = kind(f"tsdt_model_{name}", meaning, labels=["model"])
            for listing in listings:
                if listing.get(field) is not None:
                    family.add_metric([listing["name"]], listing[field])
            yield family


@router.get("/metrics", response_class=PlainTextResponse)
async def scrape(request: Request) -> Response:
    """Requests, the process and each model, for Prometheus."""
    text = await asyncio.to_thread(prometheus.generate_latest, request.app.state.monitor.metrics)
    return Response(text, media_type=prometheus.CONTENT_TYPE_PLAIN_0_0_4)


class Observer:
    def __init__(self, app: ASGIApp, monitor: Monitor) -> None:
        self._app, self._series = app, cache(monitor.requests.labels)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500

        def note_status(message: Message) -> Awaitable[None]:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            await self._app(scope, receive, note_status)
        finally:
            # The label is the route's name, since paths would let a client create endless series.
            route = getattr(scope.get("endpoint"), "__name__", "none")
            self._series(route, status).observe(time.perf_counter() - start)
            if status >= 400 and route != "ready":
                model = scope.get("path_params", {}).get("name", "")[:MAX_NAME]
                _log.warning(
                    "request failed", extra={"route": route, "status": status, "model": model}
                )
