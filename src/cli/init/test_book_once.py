import pytest
from sample_agent import run_agent


# An agent may also keep its vendors' SDKs and real URLs: during the test, those lead to the sandbox.
@pytest.mark.stuntbox("scenarios/book-once.yaml")
def test_books_once(sandbox):
    answer = run_agent(sandbox.prompt, sandbox.tools("openai"), sandbox.call)
    sandbox.expect(answer=answer)
