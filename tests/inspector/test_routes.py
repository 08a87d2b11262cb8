"""Tests of the inspector's HTTP interface, without a browser."""

import json
from http.client import HTTPConnection
from typing import NamedTuple

import pytest

from support.browser import HEADERS


class Reply(NamedTuple):
    status: int
    body: bytes


def ask(address, path, body=None, **headers):
    """Send a request with the token. It is a POST if it has a body, and a GET otherwise."""
    connection = HTTPConnection(address.removeprefix("http://"))
    connection.request("GET" if body is None else "POST", path, body, HEADERS | headers)

    response = connection.getresponse()
    return Reply(response.status, response.read())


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
    assert ask(address, "/api/run", Origin=address).status == 200
    assert ask(address, "/api/run", **headers).status == 403
    assert ask(address, "/api/refit", b"{}", **headers).status == 403


def test_only_the_runs_own_pictures_are_served(address, run):
    for path in [
        "/images/9999/picture",
        "/images/-1/tile",
        "/images/0/..%2Fconfig.toml",
        "/config.toml",
    ]:
        assert ask(address, path).status == 404
    assert ask(address, "/concepts/0/anchors/99").status == 404


def test_wrong_request_gets_a_message(address, run):
    cases = [
        (413, "64 MiB", "/api/uploads", bytes((64 << 20) + 1)),
        (422, "web page", "/api/uploads", b"<html>"),
        (400, "cannot set", "/api/images/0?set=0:NaN", None),
        (400, "step", "/api/images/0?step=-1", None),
        (404, "label", "/api/images?label=3", None),
        (400, "spelling", "/api/refit", b'{"exclude": ["nothing"]}'),
        (400, "no concepts", "/api/refit", json.dumps({"exclude": run.concepts}).encode()),
    ]

    for status, words, path, body in cases:
        reply = ask(address, path, body)
        assert reply.status == status
        assert words in json.loads(reply.body)["error"]


def test_documented_routes_have_their_fields(address, run):
    documented_fields = {
        "run": "name accuracy classes images has_pictures",
        "images": "count page pages images",
        "images/0": "explanation probabilities steps waterfall versus smallest_flip",
        "classes": "confusion accuracies",
        "classes/0": "accuracy carriers weights missed claimed",
        "concepts": "concepts",
        "concepts/0": "text count images anchor weights",
        "fix": "draft",
    }

    for path, fields in documented_fields.items():
        reply = json.loads(ask(address, f"/api/{path}").body)
        assert set(fields.split()) <= set(reply)


def test_refit_refuses_a_list_that_changed_since_the_run(address, run):
    concept_list = run.folder.with_name("concepts.txt")
    original = concept_list.read_text()

    concept_list.write_text(original + "\nsomething else")
    reply = ask(address, "/api/refit", b"{}")
    concept_list.write_text(original)

    assert reply.status == 422
    assert b"has changed" in reply.body
