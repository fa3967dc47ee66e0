import pytest

import ringops


@pytest.fixture
def restore_threads():
    threads = ringops.get_num_threads()
    yield
    ringops.set_num_threads(threads)


@pytest.fixture(params=["shm", "tcp"])
def transport(request):
    return request.param
