import math

import pytest
import stuntbox.inspect
from inspect_ai import eval
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from scripts import BOOK, EPISODES, MAX_STEPS, SCENARIOS, TELL


def output(step):
    if isinstance(step, str):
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


def test_a_scenario_that_cannot_be_scored_is_refused_at_once(client, tmp_path):
    (tmp_path / "bare.yaml").write_text("prompt: Hello")
    with pytest.raises(ValueError, match="'bare' has nothing to check"):
        stuntbox.inspect.task(tmp_path, client=client)
    with pytest.raises(stuntbox.ApiError, match='did you mean "travel"'):
        stuntbox.inspect.task(SCENARIOS, tags="travle", client=client)
