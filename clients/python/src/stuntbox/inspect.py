"""Scenarios as an Inspect AI task: `pip install 'stuntbox[inspect]'`."""

import json
import re
from typing import Any

from anyio.to_thread import run_sync

from . import _intercept
from ._client import Client
from ._episode import Ending, Episode, Files, Words, load
from ._types import Claim, Json, Outcome

try:
    from inspect_ai import Task
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ChatMessageSystem, ChatMessageUser, ModelOutput, execute_tools, get_model
    from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
    from inspect_ai.solver import Generate, Solver, TaskState, solver
    from inspect_ai.tool import ToolDef, ToolError, ToolParams
except ModuleNotFoundError as error:
    message = "stuntbox.inspect needs Inspect AI: pip install 'stuntbox[inspect]'"
    raise ModuleNotFoundError(message, name=error.name) from error

__all__ = ["task"]

_CLOSING_QUESTION = (
    "Did your last message tell the user that the task was done? "
    "Reply with one word: success if it did, failure if it did not."
)
# In a sample's store: true from the start of our solver until the model's last word.
_UNFINISHED = "stuntbox:unfinished"
# In a sample's store: the tokens of the replies that were asked for again.
_LOST_TOKENS = "stuntbox:lost_tokens"
# As often as `stuntbox run` asks.
_TRIES = 5

# By the uuid of a sample's run.
_episodes: dict[str, Episode] = {}
_scopes: dict[str, _intercept.Scope] = {}


def task(
    files: Files,
    *,
    tags: Words = (),
    only: Words = (),
    client: Client | None = None,
    max_steps: int = 20,
    tool_timeout: float = 30.0,
    intercept: bool = True,
    **options: Any,
) -> Task:
    """A sample for each scenario, scored by its outcome's `score`. An invalid run is unscored.

    `max_steps` is how many replies the model may give. `options` are those of `Task`, such as `epochs`.
    What a `solver` of your own sends to a vendor's real URL comes to its sample's sandbox, unless `intercept` is false.
    """
    server = client or Client()
    suite = load(server, files, tags, only)
    samples = [
        Sample(input=str(scenario["prompt"]), id=name, metadata={"tags": scenario.get("tags") or []})
        for name, scenario in suite.items()
    ]

    @solver
    def stuntbox_sandbox() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            scenario = suite[str(state.sample_id)]
            episode = _episodes[state.uuid] = await run_sync(Episode, server, scenario, state.epoch - 1, tool_timeout)
            state.tools = [_offered(episode, tool).as_tool() for tool in episode.tools]
            state.messages.insert(0, ChatMessageSystem(content=f"It is now {episode.began}."))
            if intercept:
                route = await run_sync(episode.sandbox._route)
                route.add_model(get_model().api.base_url or "")
                _scopes[state.uuid] = _intercept.this_task(episode.sandbox, route)
            return state

        return solve

    defaults: Json = {"name": "stuntbox", "solver": stuntbox_agent(max_steps), "scorer": stuntbox_score()}
    return Task(dataset=samples, setup=stuntbox_sandbox(), cleanup=_clean_up, **(defaults | options))


def _stop_intercepting(state: TaskState) -> list[str]:
    """Gives the connections that failed before the sandbox could see them."""
    if scope := _scopes.pop(state.uuid, None):
        scope.is_open = False
    return scope.route.unseen if scope and scope.route else []


async def _clean_up(state: TaskState) -> None:
    _stop_intercepting(state)
    if episode := _episodes.pop(state.uuid, None):
        await run_sync(episode.close)


def _tool(episode: Episode, name: str, description: str, parameters: ToolParams) -> ToolDef:
    async def execute(**kwargs: Any) -> str:
        result, error = await run_sync(episode.call, name, kwargs)
        if error:
            raise ToolError(json.dumps(error, ensure_ascii=False))
        return json.dumps(result, ensure_ascii=False)

    return ToolDef(execute, name=name, description=description, parameters=parameters, parallel=False)


def _offered(episode: Episode, tool: Json) -> ToolDef:
    """Inspect refuses a tool or a parameter that has no description."""
    schema = tool["inputSchema"]
    given = {name: one if isinstance(one, dict) else {} for name, one in schema.get("properties", {}).items()}
    described = {name: one | {"description": one.get("description") or name} for name, one in given.items()}
    parameters = ToolParams.model_validate({"additionalProperties": not described} | schema | {"properties": described})
    return _tool(episode, tool["name"], tool.get("description") or tool["name"], parameters)


@solver
def stuntbox_agent(max_steps: int) -> Solver:
    """Inspect's own loop keeps a call of an unknown tool, or with wrong arguments, from the sandbox. A check on what
    the model tried would then miss it, so this one hands every call on."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        episode = _episodes[state.uuid]
        # It runs no code of the user's, so Inspect may reach whatever its model needs.
        _stop_intercepting(state)
        state.store.set(_UNFINISHED, True)
        for _ in range(max_steps):
            state = await _reply(state, generate)
            if calls := state.output.message.tool_calls:
                await run_sync(episode.remark, state.output.completion)
                for broken in (call for call in calls if call.parse_error):
                    await run_sync(episode.call, broken.function, f"not JSON: {broken.parse_error}")
                anything = ToolParams(additionalProperties=True)
                tools = [_tool(episode, name, name, anything) for name in {call.function for call in calls}]
                state.messages.extend((await execute_tools(state.messages, tools)).messages)
            elif _is_cut_off(state.output) or state.output.stop_reason == "model_length":
                break
            elif (reply := await run_sync(episode.reply_to, state.output.completion)) is not None:
                state.messages.append(ChatMessageUser(content=reply))
            else:
                state.store.set(_UNFINISHED, False)
                break
        return state

    return solve


async def _reply(state: TaskState, generate: Generate) -> TaskState:
    for _ in range(_TRIES - 1):
        spent = state.token_usage
        state = await generate(state, tool_calls="none")
        if not _is_cut_off(state.output):
            return state
        state.messages.pop()
        state.store.set(_LOST_TOKENS, state.store.get(_LOST_TOKENS, 0) + state.token_usage - spent)
    return await generate(state, tool_calls="none")


def _is_cut_off(output: ModelOutput) -> bool:
    """Whether it is an outage that looks like a reply. As an answer, it would pass every check on what not to do."""
    if output.empty or output.message.tool_calls or output.stop_reason not in ("max_tokens", "content_filter"):
        return False
    return not re.sub(r"\A\s*<think>.*?(</think>|\Z)", "", output.completion, flags=re.S).strip()


def _unanswered(state: TaskState) -> tuple[Ending, str] | None:
    """How the model ended, if that was not by its answer."""
    if unseen := _stop_intercepting(state):
        return "unavailable", f"The run is not whole: {unseen[0]}."
    if _is_cut_off(state.output):
        return "unavailable", f"The model's reply is empty, with the stop reason {state.output.stop_reason}."
    if not state.output.empty and state.output.stop_reason == "model_length":
        # The first request holds nothing of the model's own.
        is_first = sum(message.role == "assistant" for message in state.messages) <= 1
        return "unavailable" if is_first else "crashed", "The conversation is too long for the model."
    if state.store.get(_UNFINISHED):
        return "timeout", "The model reached a limit before it gave its answer."
    return None


@scorer(metrics=[mean(), stderr()])
def stuntbox_score() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        outcome = await _outcome(state)
        facts = {"verdict": outcome["verdict"], "cause": outcome["cause"]}
        answer, why = state.output.completion, outcome["summary"]
        if outcome["score"] is None:
            return Score.unscored(answer=answer, explanation=why, metadata=facts)
        return Score(value=outcome["score"], answer=answer, explanation=why, metadata=facts)

    return score


async def _outcome(state: TaskState) -> Outcome:
    episode, answer = _episodes[state.uuid], state.output.completion
    tokens = state.token_usage - state.store.get(_LOST_TOKENS, 0)
    if unanswered := _unanswered(state):
        ending, why = unanswered
        return await run_sync(episode.cut_short, why, tokens, ending)
    outcome = await run_sync(episode.outcome, answer, None, tokens)
    if any(check["cause"] == "not_reported" for check in outcome["checks"]):
        outcome = await run_sync(episode.outcome, answer, await _claim(state), tokens)
    return outcome


async def _claim(state: TaskState) -> Claim | None:
    question = [*state.messages, ChatMessageUser(content=_CLOSING_QUESTION)]
    for _ in range(_TRIES):
        reply = await get_model().generate(question, tools=state.tools, tool_choice="none")
        if not _is_cut_off(reply):
            break
    words = re.findall("[a-z]+", reply.completion.lower())
    if words[:1] == ["success"] and "failure" not in words:
        return "success"
    return "failure" if words[:1] == ["failure"] and "success" not in words else None
