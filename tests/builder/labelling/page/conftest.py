"""One server and one 1280 px tab for all the page's tests, since starting either costs more than most tests do."""

import json
import shutil
import socket
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import encode, street, with_word, write_json
from playwright.sync_api import expect

from textrbl_ds import InputError, geometry
from textrbl_ds.builder import label
from textrbl_ds.spotting.detection import Detections
from textrbl_ds.spotting.reading import Reading

expect.set_options(timeout=60_000)
NUMBERS = count(1)
# Counts the requests that are on their way, until the page has dealt with their answers.
COUNT_REQUESTS = """
window.waiting = 0;
const plain = window.fetch;
window.fetch = async (url, ...rest) => {
  if (!String(url).startsWith("textrbl/") || url.includes("/frame/")) return plain(url, ...rest);
  const done = () => setTimeout(() => (waiting -= 1));
  waiting += 1;
  const response = await plain(url, ...rest).catch((error) => (done(), Promise.reject(error)));
  const json = response.json.bind(response);
  return Object.assign(response, { json: () => json().finally(done) });
};
"""


class FakeModels:
    """The detector finds the light boards of `with_word`. The reader tells words apart by their proportions."""

    def __init__(self):
        self.readings = {}  # by width over height

    def detect(self, frame):
        boards = cv2.connectedComponentsWithStats((frame.rgb.min(2) > 170).astype(np.uint8))[2][1:, :4]
        boxes = np.array([board + (3, 3, -6, -6) for board in boards if board[2] > 40], float).reshape(-1, 4)
        return Detections(geometry.quads_of(boxes), np.ones(len(boxes)))

    def read(self, crops):
        def reading(ratio):
            nearest = min(self.readings, key=lambda known: abs(known - ratio), default=np.inf)
            return Reading(*self.readings[nearest]) if abs(nearest - ratio) < 0.7 else Reading("", 0.0)

        return [reading(crop.shape[1] / crop.shape[0]) for crop in crops]


class Site:
    """The source folder, and a server on it that can be stopped and started again."""

    def __init__(self, folder):
        self.folder, self.models, self.port = folder, FakeModels(), self.free_port()
        self.film([])
        self.start()

    @staticmethod
    def free_port():
        """Not the first from 7860, which another test's server would take while ours is stopped."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    def start(self):
        def missing():
            raise InputError("The weights are not here.")

        detectors = {"ppocr": lambda: self.models.detect, "missing": missing}
        self.server = label(self.folder, self.port, detectors, lambda: self.models.read)

    def stop(self):
        self.server.close()

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def film(self, words=((40, 60, 80, 24),), frames=20, keyframes=None, name=None):
        """A clip whose words move two pixels right a frame. One may end with the range of frames that show it."""
        name, pictures = name or f"shop{next(NUMBERS)}", [street() // 2] * frames
        for x, y, width, height, *shown in words:
            for n in shown[0] if shown else range(frames):
                pictures[n] = with_word(pictures[n], (x + 2 * n, y, width, height))
        encode(self.folder / f"{name}.mp4", pictures, options={"preset": "ultrafast"})
        if keyframes is not None:
            write_json(self.folder / f"{name}.json", keyframes)
        return name


class Tab:
    """A user at the page. Points are in the frame's pixels."""

    def __init__(self, page, site):
        self.page, self.site, self.name = page, site, None

    def __call__(self, selector):
        return self.page.locator(selector)

    def open(self, name):
        self.name = name
        self.page.evaluate("(name) => (location.hash = encodeURIComponent(name))", name)
        return self.shows(name)

    def shows(self, name):
        self.name = name
        expect(self("#stage canvas")).to_have_attribute("data-clip", name)
        self("#stage canvas").focus()
        return self.settled()

    def film(self, *words, **options):
        return self.open(self.site.film(*words, **options))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        return self

    def type(self, text):
        self.page.keyboard.type(text)
        return self

    def on_frame(self, frame):
        expect(self("#stage canvas")).to_have_attribute("data-frame", str(frame))
        return self

    def go(self, frame):
        self("#frame").fill(str(frame))
        return self.press("Enter").on_frame(frame)

    def on_screen(self, x, y):
        script = "(c) => [c.getBoundingClientRect().x + +c.dataset.x, c.getBoundingClientRect().y + +c.dataset.y, +c.dataset.zoom]"  # noqa: E501
        left, top, zoom = self.page.eval_on_selector("#stage canvas", script)
        return left + x * zoom, top + y * zoom

    @property
    def zoom(self):
        return float(self("#stage canvas").get_attribute("data-zoom"))

    def click(self, *points):
        for point in points:
            self.page.mouse.click(*self.on_screen(*point))
        return self

    def drag(self, start, end, holding=None):
        start, end = self.on_screen(*start), self.on_screen(*end)
        if holding:
            self.page.keyboard.down(holding)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end)
        self.page.mouse.up()
        if holding:
            self.page.keyboard.up(holding)
        return self

    def draw(self, bbox, text="", holding=None):
        """Drags a box, types its transcript, and gives the keys back to the commands."""
        x, y, width, height = bbox
        return self.drag((x, y), (x + width, y + height), holding).type(text).press("Enter" if text else "Escape")

    def settled(self, status="Saved"):
        script = "(status) => !waiting && document.querySelector('#saved').textContent === status"
        self.page.wait_for_function(script, arg=status, polling=10)
        return self

    def says(self, text):
        expect(self("#message")).to_contain_text(text)
        return self

    @property
    def status(self):
        return self("#clips [aria-current=true] .tag")

    @property
    def file(self):
        return self.site.folder / f"{self.name}.json"

    def saved(self):
        """The records on the disk, once the page says that they are saved."""
        self.settled()
        return json.loads(self.file.read_text("utf-8")) if self.file.exists() else []

    @contextmanager
    def holding_back(self, action):
        """The server gets no such request until the block ends. Gives a function that waits until one is sent."""
        held, pattern = [], f"**/textrbl/{action}"

        def sent():
            while not held:
                self.page.wait_for_timeout(10)

        self.page.route(pattern, lambda route: held.append(route))
        yield sent
        for route in held:
            route.continue_()
        self.page.unroute(pattern)


@pytest.fixture(scope="session")
def _site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("page") / "my clips")
    yield site
    site.stop()


@pytest.fixture(scope="session")
def _window(browser, _site):
    """Opens tabs, and collects what their scripts throw and their requests to any other server."""
    context, problems = browser.new_context(viewport={"width": 1280, "height": 720}), []
    context.add_init_script(COUNT_REQUESTS)
    context.set_default_timeout(60_000)
    context.on("weberror", lambda error: problems.append(error.error.stack))
    own = ("http://127.0.0.1:", "blob:", "data:")
    context.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    tabs = {}

    def tab(key):
        if key not in tabs or tabs[key].page.is_closed():
            tabs[key] = Tab(context.new_page(), _site)
            tabs[key].page.goto(_site.server.url)
            expect(tabs[key]("#hint")).not_to_be_empty()
        return tabs[key]

    tab("first")
    yield tab, problems
    context.close()


@pytest.fixture
def site(_site, _window):
    """An empty source folder, which the test's own folder has as `clips`."""
    for path in _site.folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    Path("clips").symlink_to(_site.folder)
    _site.models.readings, (_, problems) = {}, _window
    problems.clear()
    yield _site
    assert problems == []


@pytest.fixture
def tab(site, _window):
    yield (tab := _window[0]("first"))
    tab.page.unroute_all(behavior="ignoreErrors")


@pytest.fixture
def another_tab(site, _window):
    """A function that gives a second tab of the same browser, on a clip."""
    return lambda name: _window[0]("second").open(name)
