"""Scenarios as an OpenEnv environment, whose reward is the outcome's `score`: `pip install 'stuntbox[openenv]'`."""

import copy
import itertools
import uuid
from collections.abc import Iterator
from typing import Any, Literal

from ._client import Client
from ._episode import Episode, Files, Words, load
from ._types import Claim, Json, Outcome

try:
    from fastapi import FastAPI
    from openenv.core import env_server
except ModuleNotFoundError as error:
    message = "stuntbox.openenv needs OpenEnv: pip install 'stuntbox[openenv]'"
    raise ModuleNotFoundError(message, name=error.name) from error

__all__ = ["StuntboxAction", "StuntboxEnvironment", "StuntboxObservation", "create_app"]


class StuntboxAction(env_server.Action):
    """`call_tool` takes `tool_name`, `arguments` and any `text` beside them; `answer` takes `text` and `claimed`."""

    type: Literal["call_tool", "list_tools", "answer"] = "call_tool"
    tool_name: str = ""
    # An object, or a model's JSON text. The sandbox refuses anything else, and so knows that it was tried.
    arguments: Any = None
    text: str = ""
    claimed: Claim | None = None


class StuntboxObservation(env_server.Observation):
    """`reward` is None until the episode is done, and stays None if the run was invalid."""

    # The prompt, or the user's reply.
    text: str | None = None
    now: str | None = None
    tools: list[Json] | None = None
    result: Any = None
    error: Json | None = None
    verdict: str | None = None
    cause: str | None = None
    summary: str | None = None


class StuntboxEnvironment(env_server.Environment[StuntboxAction, StuntboxObservation, env_server.State]):
    """One episode at a time, each in a new sandbox. An episode of `max_steps` steps with no last answer has failed."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(
        self,
        files: Files,
        *,
        tags: Words = (),
        only: Words = (),
        client: Client | None = None,
        max_steps: int = 50,
        tool_timeout: float = 30.0,
    ) -> None:
        super().__init__()
        self._client = client or Client()
        self._suite = load(self._client, files, tags, only)
        self._max_steps, self._tool_timeout = max_steps, tool_timeout
        self._unseeded: Iterator[int] = itertools.count()
        self._episode: Episode | None = None
        self._state = env_server.State()

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, scenario: str | None = None, **kwargs: Any
    ) -> StuntboxObservation:
        """`seed` chooses the scenario, unless that is named, and is added to its seed. Without one, seeds count up."""
        self.close()
        number, names = next(self._unseeded) if seed is None else seed, list(self._suite)
        name = names[number % len(names)] if scenario is None else scenario
        if name not in self._suite:
            raise ValueError(f"there is no scenario {name!r}; the names are like {names[0]!r}")
        self._episode = episode = Episode(self._client, self._suite[name], number, self._tool_timeout)
        self._state = env_server.State.model_validate({"episode_id": episode_id or uuid.uuid4().hex, "scenario": name})
        return StuntboxObservation(text=episode.sandbox.prompt, now=episode.began, tools=_tools(episode))

    def step(self, action: StuntboxAction, timeout_s: float | None = None, **kwargs: Any) -> StuntboxObservation:
        episode = self._episode
        if episode is None:
            raise RuntimeError("no episode is under way; call reset, on the WebSocket /ws if this is a server")
        self._state.step_count += 1
        seen = StuntboxObservation()
        if action.type == "list_tools":
            seen.tools = _tools(episode)
        elif action.type == "call_tool":
            episode.sandbox.timeout = timeout_s or self._tool_timeout
            episode.remark(action.text)
            seen.result, seen.error = episode.call(action.tool_name or "(no name)", action.arguments)
        else:
            seen.text = episode.reply_to(action.text)
            if seen.text is None:
                return self._end(seen, episode.outcome(action.text, action.claimed))
        if self._state.step_count >= self._max_steps:
            return self._end(seen, episode.cut_short(f"The agent had not ended after {self._max_steps} steps."))
        return seen

    @property
    def state(self) -> env_server.State:
        return self._state

    def close(self) -> None:
        """Removes the episode's sandbox."""
        episode, self._episode = self._episode, None
        if episode:
            episode.close()

    def _end(self, seen: StuntboxObservation, outcome: Outcome) -> StuntboxObservation:
        self.close()
        seen.done, seen.reward = True, outcome["score"]
        seen.verdict, seen.cause, seen.summary = outcome["verdict"], outcome["cause"], outcome["summary"]
        return seen


def _tools(episode: Episode) -> list[Json]:
    return [
        {"name": tool["name"], "description": tool.get("description") or "", "input_schema": tool["inputSchema"]}
        for tool in episode.tools
    ]


def create_app(files: Files, *, max_concurrent_envs: int = 64, **options: Any) -> FastAPI:
    """An OpenEnv server. Its sessions share one stuntbox server. `options` are those of `StuntboxEnvironment`."""
    unused = StuntboxEnvironment(files, **options)
    app: FastAPI = env_server.create_app(
        lambda: copy.copy(unused),
        StuntboxAction,
        StuntboxObservation,
        env_name="stuntbox",
        max_concurrent_envs=max_concurrent_envs,
    )
    return app
