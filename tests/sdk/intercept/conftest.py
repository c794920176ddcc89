import pytest
from machines import Machine, folder_for_all, program_for_all


@pytest.fixture(scope="session")
def program():
    with program_for_all() as path:
        yield path


@pytest.fixture
def machine(program):
    with folder_for_all() as folder:
        yield Machine(folder, program)
