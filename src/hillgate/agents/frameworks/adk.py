"""An agent or an app of Google's ADK."""

from __future__ import annotations

import inspect
from typing import Any

from .shared import Answer, Json, plain


def from_agent(agent: Any, earlier: list[Json], state: Json) -> Answer:
    """Its events go back as they are, to the reader that an ADK server's events have."""
    from google.adk.events import Event
    from google.adk.runners import InMemoryRunner
    from google.genai.types import Content, Part

    runner = InMemoryRunner(app=agent) if type(agent).__name__ == "App" else InMemoryRunner(agent)
    sessions, names = runner.session_service, {"user_id": "user", "session_id": "session"}
    stored = {"app_name": runner.app_name, **names}

    async def done(result: Any) -> Any:
        """Before ADK 1.0, sessions were not asynchronous."""
        return await result if inspect.isawaitable(result) else result

    async def answer(prompt: str) -> Json:
        if not await done(sessions.get_session(**stored)):
            session = await done(sessions.create_session(state=state, **stored))
            for message in plain(earlier):
                is_user = message["role"] == "user"
                role, author = ("user", "user") if is_user else ("model", runner.agent.name)
                content = Content(role=role, parts=[Part(text=message["content"])])
                await done(sessions.append_event(session, Event(author=author, content=content)))
        asked = Content(role="user", parts=[Part(text=prompt)])
        events = [event async for event in runner.run_async(new_message=asked, **names)]
        session = await done(sessions.get_session(**stored))
        if not events:
            raise RuntimeError("the agent ended without an event")
        dumped = [
            e.model_dump(by_alias=True, exclude_none=True) | {"errorCode": e.error_code}
            for e in events
        ]
        return {"output": "", "adk_events": dumped, "state": session.state}

    return answer
