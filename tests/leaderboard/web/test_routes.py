import json
import socket
from http.client import HTTPConnection
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

import pytest
from board_helpers import copy_labels, free_port, listed, predictions, status, submission
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from helpers import box, textrbl, write_json

from textrbl_ds import InputError
from textrbl_ds.leaderboard import entries, limits, submit
from textrbl_ds.web import server


def gradio_client(url, **options):
    return Client(url, token=False, verbose=False, analytics_enabled=False, **options)


def test_the_commands_submit_edit_and_withdraw(url, dataset):
    write_json("bad.json", [box(bbox=(1, 1, -5, 5))])
    refused = textrbl("submit", "bad.json", "--url", url, "--name", "x", code=2)
    assert refused.stderr == textrbl("eval", "bad.json", code=2).stderr

    from_one = [box(each["frame"] + 1, each["bbox"], each["video_id"]) for each in predictions(dataset)["raw"]]
    file = write_json('街 "1".json', from_one)
    done = textrbl("submit", file, "--url", f"{url}#tab=submit", "--name", "街", "--frame-base", 1, "--json")
    receipt = json.loads(done.stdout)
    assert receipt["f"]["raw"] == 1 and "There is no AP" in done.stderr
    textrbl("edit", receipt["id"], "--key", receipt["key"], "--url", url, "--name", "Street")
    assert listed(url)[receipt["id"]]["name"] == "Street"
    assert "not this entry's key" in textrbl("withdraw", receipt["id"], "--key", "0" * 32, "--url", url, code=2).stderr
    textrbl("withdraw", receipt["id"], "--key", receipt["key"], "--url", url)
    assert not listed(url)


def test_a_submitter_is_told_whether_anything_may_have_been_stored(dataset):
    with pytest.raises(InputError, match="Nothing was stored"):
        submit(submission(dataset), f"127.0.0.1:{free_port()}", "x")
    with socket.create_server(("127.0.0.1", 0)) as mute:

        def take_it_and_hang_up():
            with mute.accept()[0] as connection:
                received = b""
                while not received.endswith(b"--\r\n"):
                    received += connection.recv(1 << 20)

        Thread(target=take_it_and_hang_up).start()
        with pytest.raises(InputError, match=r"Send it again with --key [0-9a-f]{32}"):
            submit(submission(dataset), f"127.0.0.1:{mute.getsockname()[1]}", "x")


def test_gradio_client_submits_and_checks(url, dataset):
    client, file = gradio_client(url), handle_file(submission(dataset))
    assert client.predict(file, api_name="/check")["raw"] > 0
    with pytest.raises(AppError, match="has no frame 2"):
        client.predict(file, "mine", frame_base=1, api_name="/submit")
    receipt = client.predict(file, "mine", "A model", "https://a.example", "Mix", api_name="/submit")
    (row,) = entries("store")
    assert receipt["mean_f"] == 1 and row.entry.is_opened_by(receipt["key"]) and row.entry.training_data == "Mix"


def test_no_route_gives_a_file_away_or_fetches_one(url, dataset):
    receipt = submit(submission(dataset), url, "mine")
    secrets = [Path("textrbl/labels/test.parquet"), Path(f"store/files/{receipt.id}.json"), Path("store/board.sqlite")]
    for secret in secrets:
        assert secret.is_file()
        routes = ("gradio_api/file=", "file=", "gradio_api/file/")
        assert {status(f"{url}{route}{path}") for route in routes for path in (secret, secret.absolute())} == {403}
    for path in (str(secrets[0]), str(secrets[0].absolute()), f"{url}config"):
        call = {
            "data": [{"path": path, "meta": {"_type": "gradio.FileData"}}, "stolen"],
            "fn_index": 0,
            "session_hash": "a",
        }
        for route in ("queue/join", "call/submit", "run/submit", "api/submit"):
            options = {"data": json.dumps(call).encode(), "headers": {"Content-Type": "application/json"}}
            assert status(f"{url}gradio_api/{route}", **options) == 403
    assert status(f"{url}textrbl/board", data=b"{}", headers={"Origin": "http://localhost:1"}) == 403
    assert status(f"{url}textrbl/board", data=b"{}", headers={"Host": "board.example"}) == 403
    assert list(listed(url)) == [receipt.id]


def test_it_refuses_to_start_if_gradio_drops_the_guard(dataset, start, monkeypatch):
    monkeypatch.setattr(server, "Guard", lambda app, local: app)
    with pytest.raises(InputError, match="past textrbl's guard"):
        start(dataset=dataset)


def test_a_malformed_or_huge_form_is_refused_in_words(url):
    def post(body, **headers):
        connection = HTTPConnection(urlsplit(url).netloc)
        connection.request("POST", "/textrbl/submit", body, {name.replace("_", "-"): v for name, v in headers.items()})
        return json.load(connection.getresponse())["error"]

    assert "150 MB" in post(b"", Content_Length=str(2 * limits.MAX_BYTES))
    assert "malformed" in post(b"nonsense", Content_Type="multipart/form-data; boundary=x")
    assert "Choose a prediction file" in post(b"name=x", Content_Type="application/x-www-form-urlencoded")
    assert "unknown field `nmae`" in post(b"nmae=x", Content_Type="application/x-www-form-urlencoded")


@pytest.mark.parametrize(("behind_proxy", "accepted"), [(True, [True, False, True]), (False, [True, False, False])])
def test_the_quota_follows_the_proxys_word_alone(dataset, start, behind_proxy, accepted):
    def is_accepted(number, forwarded):
        client = gradio_client(url, headers={"X-Forwarded-For": forwarded})
        try:
            return bool(client.predict(handle_file(submission(dataset, number)), "x", api_name="/submit"))
        except AppError as error:
            assert "for today" in str(error)
            return False

    url = start(dataset=copy_labels(dataset), daily_limit=1, behind_proxy=behind_proxy)
    assert [is_accepted(*each) for each in enumerate(("192.0.2.1", "made up, 192.0.2.1", "192.0.2.2"))] == accepted
    assert (status(url, headers={"Host": "board.example"}) == 200) == behind_proxy
