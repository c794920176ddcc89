import pytest
import stuntbox


@pytest.fixture(scope="session")
def client():
    with stuntbox.Client() as client:
        yield client
        assert client._connection.control("GET", "/v1/sandboxes")["sandboxes"] == [], "an episode left its sandbox"
