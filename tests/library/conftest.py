import pytest

import ringops


@pytest.fixture
def restore_threads():
    threads = ringops.get_num_threads()
    yield
    ringops.set_num_threads(threads)
