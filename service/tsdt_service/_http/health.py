"""Probes for a process manager or a load balancer."""

from fastapi import APIRouter, Request, Response

from tsdt_service._api.messages import Health

router = APIRouter(prefix="/health")


@router.get("/live")
async def live() -> Health:
    """The process answers."""
    return {"status": "live"}


@router.get("/ready", responses={503: {"model": Health}})
async def ready(request: Request, response: Response) -> Health:
    """The kernels are compiled, and the models recovered or given two seconds more for it."""
    starting = request.app.state.starting
    if starting.done() and starting.exception() is None:
        return {"status": "ready"}
    response.status_code = 503
    return {"status": "failed" if starting.done() else "starting"}
