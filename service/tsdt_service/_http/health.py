"""Probes for a process manager or a load balancer."""

from fastapi import APIRouter, Request, Response

from tsdt_service._messages import Health

router = APIRouter(prefix="/health")


@router.get("/live")
async def live() -> Health:
    """The process answers."""
    return {"status": "live"}


@router.get("/ready", responses={503: {"model": Health}})
async def ready(request: Request, response: Response) -> Health:
    """The kernels are compiled, so that learning runs at full speed."""
    compilation = request.app.state.compilation
    if compilation.done() and compilation.exception() is None:
        return {"status": "ready"}
    response.status_code = 503
    return {"status": "failed" if compilation.done() else "compiling"}
