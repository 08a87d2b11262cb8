import json
from http.client import HTTPConnection

import pytest

from support.browser import HEADERS


def ask(address, path, body=None, **headers):
    connection = HTTPConnection(address.removeprefix("http://"))
    connection.request("GET" if body is None else "POST", path, body, HEADERS | headers)
    response = connection.getresponse()
    return response.status, response.read()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_host_or_origin_is_refused(address, headers):
    assert ask(address, "/api/run", Origin=address)[0] == 200
    assert ask(address, "/api/run", **headers)[0] == 403
    assert ask(address, "/api/refit", b"{}", **headers)[0] == 403


def test_only_the_runs_own_pictures_are_served(address, run):
    for path in [
        "/images/9999/picture",
        "/images/-1/tile",
        "/images/0/..%2Fconfig.toml",
        "/config.toml",
    ]:
        assert ask(address, path)[0] == 404
    assert ask(address, "/concepts/0/anchors/99")[0] == 404


def test_wrong_request_gets_a_message(address, run):
    for status, words, path, body in [
        (413, "64 MiB", "/api/uploads", bytes((64 << 20) + 1)),
        (422, "web page", "/api/uploads", b"<html>"),
        (400, "cannot set", "/api/images/0?set=0:NaN", None),
        (400, "step", "/api/images/0?step=-1", None),
        (404, "label", "/api/images?label=3", None),
        (400, "spelling", "/api/refit", b'{"exclude": ["nothing"]}'),
        (400, "no concepts", "/api/refit", json.dumps({"exclude": run.concepts}).encode()),
    ]:
        found, reply = ask(address, path, body)
        assert found == status and words in json.loads(reply)["error"]


def test_documented_routes_have_their_fields(address, run):
    for path, fields in {
        "run": "name accuracy classes images has_pictures",
        "images": "count page pages images",
        "images/0": "explanation probabilities steps waterfall versus smallest_flip",
        "classes": "confusion accuracies",
        "classes/0": "accuracy carriers weights missed claimed",
        "concepts": "concepts",
        "concepts/0": "text count images anchor weights",
        "fix": "draft",
    }.items():
        assert set(fields.split()) <= set(json.loads(ask(address, f"/api/{path}")[1]))


def test_refit_refuses_a_list_that_changed_since_the_run(address, run):
    listed = run.folder.with_name("concepts.txt")
    original = listed.read_text()
    listed.write_text(original + "\nsomething else")
    status, reply = ask(address, "/api/refit", b"{}")
    listed.write_text(original)
    assert status == 422 and b"has changed" in reply
