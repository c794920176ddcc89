import pytest
from sample_agent import run_agent


@pytest.mark.stuntbox("scenarios/book-once.yaml")
def test_books_once(sandbox):
    answer = run_agent(sandbox.prompt, sandbox.tools("openai"), sandbox.call)
    sandbox.expect(answer=answer)
