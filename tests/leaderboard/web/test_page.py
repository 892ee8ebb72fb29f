import csv
import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import HOSTILE, box, own_labels, textrbl, write_json
from playwright.sync_api import expect

from textrbl_ds import InputError
from textrbl_ds.eval import evaluate
from textrbl_ds.leaderboard import Board, serve, submit
from textrbl_ds.leaderboard.store import Entry, Summary

expect.set_options(timeout=60_000)


@pytest.fixture
def url(dataset):
    shutil.copytree(dataset, "textrbl", ignore=shutil.ignore_patterns("raw", "blur", "lr4x"))
    server = serve(store="store")
    yield server.url
    server.close()


def column(page, number):
    return page.locator(f"#ranks tbody td:nth-child({number})")


def status(url, **options):
    try:
        return (
            urllib.request.build_opener(urllib.request.ProxyHandler({}))
            .open(urllib.request.Request(url, **options))
            .status
        )
    except urllib.error.HTTPError as error:
        return error.code


def test_upload_rank_sort_filter_compare_and_download(url, open_page):
    submit(write_json("best.json", own_labels("textrbl")), url, HOSTILE[1])
    page = open_page(url)
    expect(page.locator(".notice").first).to_contain_text("truth is public")
    expect(page.locator("#hint")).to_contain_text("None of the scored boxes are model-labelled.")
    page.get_by_role("tab", name="Submit").click()
    with page.expect_download() as download:
        page.click("text=Download a template file")
    download.value.save_as("template.json")
    assert submit("template.json", url, check=True) == {"raw": 6, "blur": 6, "lr4x": 6}

    page.set_input_files("input[type=file]", write_json("mine.json", own_labels("textrbl", shift=0.5)))
    expect(page.get_by_label("mine.json")).to_be_visible()
    page.get_by_label("Name", exact=True).fill(HOSTILE[0])
    page.click("text=Check only")
    expect(page.locator("#outcome")).to_contain_text("Nothing was stored")
    page.click("#submit")
    expect(page.locator("#outcome")).to_contain_text(f"Stored as {HOSTILE[0]}")

    page.get_by_role("tab", name="Board").click()
    expect(column(page, 2)).to_have_text([HOSTILE[1], HOSTILE[0]])
    for number, scores in enumerate(evaluate("mine.json").configs.values(), 5):
        expect(column(page, number).last).to_have_text(f"{100 * scores.all.f:.2f}")
    page.click("#ranks th:has-text('#') button")
    expect(column(page, 1)).to_have_text(["2", "1"])
    for tick in range(2):
        page.locator("#ranks input").nth(tick).click()
    expect(page.locator("#panel h3")).to_contain_text(f"{HOSTILE[1]} is better than {HOSTILE[0]}")
    column(page, 2).first.locator("button").click()
    expect(page.locator("#panel")).to_contain_text("HOTA")
    page.select_option("select[name=frames]", "first")
    page.fill("input[type=search]", "1+1")
    expect(column(page, 2)).to_have_text([HOSTILE[1]])
    with page.expect_download() as download:
        page.click("#csv")
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [(row["name"], row["score"]) for row in rows] == [("'=1+1", "100.0")]
    page.get_by_role("tab", name="About").click()
    expect(page.locator("body")).to_contain_text("98.14")
    assert not page.locator("img[src=x]").count()


def test_numbers_sort_as_numbers_and_missing_stays_missing_on_a_phone(url, open_page):
    board = Board(store="store")
    for number, mota in enumerate([0.095, 0.102, -0.03, None]):
        figures = {config: {} if mota is None else {"all/all/tracking.mota": mota} for config in board.configs}
        board.store.put(
            Entry(id=str(number), name="x", submitted="2027", suffix=".json"),
            (Summary(board.truth.fingerprint, "", figures), None),
        )
    page = open_page(url, width=390, height=800, color_scheme="dark")
    page.select_option("select[name=metric]", "tracking.mota")
    for expected in (["10.20", "9.50", "-3.00", "–"], ["-3.00", "9.50", "10.20", "–"]):
        page.click("#ranks th:has-text('Mean MOTA') button")
        expect(column(page, 3)).to_have_text(expected)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_command_gives_evals_errors_and_takes_twenty_at_once(url):
    write_json("bad.json", [box(bbox=(1, 1, -5, 5))])
    assert (
        textrbl("submit", "bad.json", "--url", url, "--name", "x", code=2).stderr
        == textrbl("eval", "bad.json", code=2).stderr
    )
    files = [write_json(f"{number}.json", own_labels("textrbl", number / 20)) for number in range(20)]
    with ThreadPoolExecutor(20) as pool:
        receipts = list(pool.map(lambda file: submit(file, url, "same"), files))
    listed = json.loads(textrbl("entries", "--store", "store", "--json").stdout)
    assert sorted(row["entry"]["id"] for row in listed) == sorted(receipt.id for receipt in receipts)


def test_no_route_gives_a_file_away(url):
    from gradio_client import Client
    from gradio_client.exceptions import AppError

    receipt = submit(write_json("mine.json", own_labels("textrbl")), url, "mine")
    secrets = [Path("textrbl/labels/test.parquet"), Path(f"store/files/{receipt.id}.json"), Path("store/board.sqlite")]
    for secret in secrets:
        assert secret.is_file()
        assert {
            status(f"{url}{route}{path}")
            for route in ("gradio_api/file=", "file=")
            for path in (secret, secret.absolute())
        } == {403}
    for path in (str(secrets[0].absolute()), f"{url}config"):
        with pytest.raises(AppError):
            Client(url, verbose=False).predict(
                {"path": path, "meta": {"_type": "gradio.FileData"}} if "://" in path else {"path": path},
                "stolen",
                api_name="/submit",
            )
    assert status(f"{url}textrbl/table", data=b"{}", headers={"Origin": "http://localhost:1"}) == 403
    assert status(f"{url}textrbl/table", data=b"{}") == 200
    assert len(Board(store="store").rows()) == 1


@contextmanager
def running_space(env, disk):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shutil.copytree("space", disk)
    env = env | {
        "GRADIO_SERVER_NAME": "127.0.0.1",
        "GRADIO_SERVER_PORT": str(port),
        "HF_HOME": str(Path(disk).absolute() / "home"),
    }
    process, url = subprocess.Popen([sys.executable, "app.py"], cwd=disk, env=env), f"http://127.0.0.1:{port}/"
    try:
        while process.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
            time.sleep(0.2)
        yield url
    finally:
        process.kill()


def test_a_space_keeps_its_entries_over_a_restart_with_an_empty_disk(dataset, hub):
    hub.files["me/labels"] = {
        name: (dataset / name).read_bytes()
        for name in ("manifest.json", "labels/test.parquet", "labels/manual.parquet")
    }
    hub.private["me/labels"] = True
    textrbl("space", "space", "--labels", "me/labels", "--entries", "me/entries")
    file = write_json("mine.json", own_labels(dataset))
    with running_space(hub.env, "first") as url:
        receipt, hub.down = submit(file, url, "mine"), True
        with pytest.raises(InputError, match="Nothing changed"):
            submit(write_json("other.json", own_labels(dataset, 0.1)), url, "unlucky")
    hub.down = False
    with running_space(hub.env, "second") as url:
        again = submit(file, url, "someone else")
    assert (again.id, again.name, again.duplicate) == (receipt.id, "mine", True) and hub.private["me/entries"]
    assert len(hub.files["me/entries"]) == 2


@pytest.mark.parametrize(("behind_proxy", "accepted"), [(True, [True, False, True]), (False, [True, False, False])])
def test_the_quota_follows_the_proxys_word_alone(dataset, behind_proxy, accepted):
    from gradio_client import Client, handle_file
    from gradio_client.exceptions import AppError

    def is_accepted(number, forwarded):
        client = Client(
            server.url, headers={"X-Forwarded-For": forwarded}, token=False, verbose=False, analytics_enabled=False
        )
        file = handle_file(write_json(f"p{number}.json", own_labels(dataset, shift=number / 9)))
        try:
            return bool(client.predict(file, "x", api_name="/submit"))
        except AppError as error:
            assert "for today" in str(error)
            return False

    server = serve(dataset, "store", daily_limit=1, behind_proxy=behind_proxy)
    try:
        assert [is_accepted(*each) for each in enumerate(("192.0.2.1", "made up, 192.0.2.1", "192.0.2.2"))] == accepted
    finally:
        server.close()
