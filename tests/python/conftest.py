import pytest
from locating import Locator


@pytest.fixture(scope="session")
def locator(tmp_path_factory):
    made = Locator(tmp_path_factory.mktemp("locate"))
    yield made
    made.close()
