import pytest
from board_helpers import copy_labels
from playwright.sync_api import expect

from textrbl_ds.leaderboard import serve

expect.set_options(timeout=60_000)


@pytest.fixture
def start():
    """`serve` on `./textrbl` and `./store`, for the length of a test. Gives the page's address."""
    servers = []

    def start(**options):
        servers.append(serve(store="store", **options))
        return servers[-1].url

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def url(dataset, start):
    copy_labels(dataset)
    return start()
