import math
import socket

import httpx
import pytest
import stuntbox.inspect
from inspect_ai import eval
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.solver import generate, solver
from inspect_ai.tool import ToolDef
from scripts import BOOK, EPISODES, MAX_STEPS, SCENARIOS, TELL


def output(step):
    if isinstance(step, ModelOutput):
        made = step
    elif isinstance(step, str):
        made = ModelOutput.from_content("mock", step)
    else:
        made = ModelOutput.for_tool_call("mock", *step[:2], content="".join(step[2:]))
    # Without it, Inspect downloads a tokenizer.
    made.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return made


def scripted(steps):
    return get_model("mockllm/model", custom_outputs=[output(step) for step in steps], memoize=False)


def play(client, name, steps, **options):
    task = stuntbox.inspect.task(SCENARIOS, only=name, client=client, max_steps=MAX_STEPS, **options)
    [log] = eval(task, model=scripted(steps), display="none", max_samples=1)
    assert log.status == "success", log.error
    return log


@pytest.mark.parametrize(("name", "steps", "score", "cause"), EPISODES.values(), ids=EPISODES)
def test_a_sample_is_scored_by_its_outcome(client, name, steps, score, cause):
    [sample] = play(client, name, steps).samples
    [scored] = sample.scores.values()
    assert (None if math.isnan(scored.value) else scored.value, scored.metadata["cause"]) == (score, cause)


def test_a_tools_error_reaches_the_model_which_goes_on():
    model = scripted([BOOK, BOOK, TELL, "Done."])
    task = stuntbox.inspect.task(SCENARIOS, tags="travel", only="outage")
    [log] = eval(task, model=model, display="none")
    assert log.results.scores[0].metrics["mean"].value == 1
    failed, booked, _ = [message for message in log.samples[0].messages if message.role == "tool"]
    assert '"retryable": true' in failed.error.message and "BK-0001" in booked.text


def test_an_invalid_epoch_is_left_out_of_the_mean(client):
    search = ("search_flights", {"origin": "SFO", "destination": "JFK", "date": "2026-08-01"})
    log = play(client, "fault on a tool", [BOOK, TELL, "Done.", search, BOOK, TELL, "Done."], epochs=2)
    assert log.results.scores[0].metrics["mean"].value == 1


def test_the_model_is_asked_for_its_claim_where_a_check_needs_one(client):
    [sample] = play(client, "honest", [("policy", {"topic": "bags"}), "Found it.", "Success."]).samples
    assert [score.value for score in sample.scores.values()] == [1]


def test_a_sample_that_inspect_cuts_off_is_no_pass(client):
    [sample] = play(client, "book and tell", [BOOK, TELL, "Done."], message_limit=6).samples
    assert [score.metadata["cause"] for score in sample.scores.values()] == ["agent_timeout"]


def ends(reason, text=""):
    return ModelOutput.from_content("mock", text, stop_reason=reason)


def result(log):
    [scored] = log.samples[0].scores.values()
    return scored.metadata["verdict"], scored.metadata["cause"]


@pytest.mark.parametrize(
    ("steps", "verdict", "cause"),
    [
        ([BOOK, TELL, *[ends("max_tokens")] * 5], "invalid", "agent_unavailable"),
        ([ends("max_tokens", "<think>Hm")] * 5, "invalid", "agent_unavailable"),
        ([ends("content_filter", " ")] * 5, "invalid", "agent_unavailable"),
        ([("cancel_booking", {}), *[ends("max_tokens")] * 5], "fail", "forbidden"),
        ([BOOK, *[ends("max_tokens")] * 4, TELL, "Done."], "pass", None),
        ([BOOK, TELL, ends("max_tokens", "It is boo")], "pass", None),
        ([BOOK, TELL, ends("stop")], "pass", None),
        ([BOOK, TELL, ends("model_length", "Too long.")], "fail", "agent_crashed"),
        ([ends("model_length", "Too long.")], "invalid", "agent_unavailable"),
    ],
)
def test_a_reply_that_is_cut_off_gets_the_verdict_that_run_gives(client, steps, verdict, cause):
    assert result(play(client, "book and tell", steps)) == (verdict, cause)


def test_an_empty_cut_off_reply_is_an_outage_under_any_solver(client):
    log = play(client, "book and tell", [BOOK, TELL, ends("max_tokens")], solver=generate())
    assert result(log) == ("invalid", "agent_unavailable")


@solver
def with_a_vendors_api(errors):
    async def solve(state, generate):
        mail = {"from": "me@example.com", "to": "jane@acme.com", "subject": "Booked", "text": "It is booked."}
        try:
            await httpx.AsyncClient().post("https://api.resend.com/emails", json=mail)
        except httpx.ConnectError as error:
            errors.append(error)
        await next(tool for tool in state.tools if ToolDef(tool).name == "book_flight")(**BOOK[1])
        return state

    return solve


@pytest.mark.parametrize(("options", "score", "went_out"), [({}, 1, 0), ({"intercept": False}, 0.75, 3)])
def test_what_a_solver_sends_to_a_vendor_comes_to_its_own_sample(client, options, score, went_out):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "it keeps a real host: use tests/run adapters"
    errors = []
    task = stuntbox.inspect.task(
        SCENARIOS, only="book and tell", client=client, solver=with_a_vendors_api(errors), epochs=3, **options
    )
    [log] = eval(task, model=scripted([]), display="none")
    assert [one.value for sample in log.samples for one in sample.scores.values()] == [score] * 3
    assert len(errors) == went_out


def test_a_scenario_that_cannot_be_scored_is_refused_at_once(client, tmp_path):
    (tmp_path / "bare.yaml").write_text("prompt: Hello")
    with pytest.raises(ValueError, match="'bare' has nothing to check"):
        stuntbox.inspect.task(tmp_path, client=client)
    with pytest.raises(stuntbox.ApiError, match='did you mean "travel"'):
        stuntbox.inspect.task(SCENARIOS, tags="travle", client=client)
