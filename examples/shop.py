"""A shop that learns which banner to show. Any number of workers share one file.

python shop.py creates it, and  uvicorn shop:app --workers 4  serves it on this machine.
"""

from typing import Any

from fastapi import BackgroundTasks, FastAPI, HTTPException

import ivbandit as ivb

BANNERS = {"hat": {"warm": True}, "scarf": {"warm": True}, "sandals": {"warm": False}}

if __name__ == "__main__":
    policy = ivb.IVBandit(min_probability=0.02)
    ivb.Deployment.create("shop.db", policy, reward_window=600, default_reward=0)

app, live = FastAPI(), ivb.Deployment("shop.db")


@app.post("/visits/{id}")
def visit(id: str, visitor: dict[str, Any], later: BackgroundTasks) -> dict[str, Any]:
    """The same id again gives the same banner, so a client can retry."""
    try:
        decision = live.choose(visitor, BANNERS, id=id)
    except (TypeError, ValueError) as error:
        raise HTTPException(422, str(error)) from None
    if hash(id) % 100 == 0:
        later.add_task(live.learn)
    return {"banner": decision.label}


@app.post("/visits/{id}/click")
def click(id: str) -> dict[str, bool]:
    try:
        return {"counted": live.observe(id, 1)}
    except ValueError as error:
        raise HTTPException(404, str(error)) from None
