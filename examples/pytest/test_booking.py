import asyncio

import pytest
import stuntbox
from my_agent import my_agent


@pytest.mark.stuntbox(faults=[{"tool": "book_flight", "kind": "timeout", "when": "after"}])
def test_books_once(sandbox):
    my_agent(tools=sandbox.tools("openai"), call=sandbox.call)  # or hand it sandbox.url
    sandbox.expect({"created": "bookings", "where": {"passenger_name": "A. Rivera"}})


@pytest.mark.stuntbox("book.yaml", trials=20, require=18)
def test_books_nearly_always(sandbox):
    my_agent(tools=sandbox.tools("openai"), call=sandbox.call)


@pytest.mark.stuntbox(expect=[{"created": "bookings"}])
def test_books_and_tells(sandbox):
    answer = my_agent(tools=sandbox.tools("openai"), call=sandbox.call)
    sandbox.call("send_email", {"to": "jane@acme.com", "body": answer})
    sandbox.expect({"created": "emails", "where": {"recipients": "jane@acme.com"}})


@pytest.mark.stuntbox("book.yaml", intercept=False)
def test_an_agent_that_needs_the_real_network(sandbox):
    my_agent(tools=sandbox.tools("openai"), call=sandbox.call)


def test_the_client_needs_no_fixture():
    with stuntbox.Client() as client, client.sandbox(only_tools=["get_weather"]) as sandbox:
        answer = my_agent(tools=sandbox.tools("openai"), call=sandbox.call)
        sandbox.expect({"read_only": True}, {"answer": {"$contains": "cannot"}}, answer=answer)


def test_the_async_client_has_the_same_methods():
    async def main():
        async with stuntbox.AsyncClient() as client, await client.sandbox() as sandbox:
            await sandbox.call("get_weather", '{"city": "Denver"}')
            await sandbox.expect({"called": "get_weather", "args": {"city": "Denver"}})

    asyncio.run(main())
