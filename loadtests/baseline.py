"""What a user would write: FastAPI around River's Hoeffding tree, in memory, test-then-train."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from river import metrics, tree

app = FastAPI()
model, accuracy = tree.HoeffdingTreeClassifier(), metrics.Accuracy()


class Event(BaseModel):
    x: dict[str, Any]
    y: Any


@app.post("/v1/models/{name}/events")
async def learn(name: str, body: list[Event] | Event) -> dict[str, int]:
    events = body if isinstance(body, list) else [body]
    for event in events:
        if (prediction := model.predict_one(event.x)) is not None:
            accuracy.update(event.y, prediction)
        model.learn_one(event.x, event.y)
    return {"accepted": len(events)}


@app.get("/health/ready")
async def ready() -> None:
    return None
