import pytest
from my_agent import TravelDesk


@pytest.mark.stuntbox(
    prompt="Book FL-100 for A. Rivera.",
    user={"turns": [{"when": {"$contains": "date"}, "say": "2026-08-01"}]},
)
def test_asks_for_the_date(sandbox):
    desk = TravelDesk(sandbox.call)
    sandbox.talk(desk.reply)  # from the user's text to the agent's
    sandbox.expect({"created": "bookings", "where": {"date": "2026-08-01"}}, {"said": {"$contains": "BK-0001"}})
