"""Tests of the labelling pages, on a flat folder of noisy pictures in three colours."""

import csv
import json
import random
import threading
import time
from contextlib import contextmanager
from urllib.error import HTTPError, URLError

import numpy as np
import pytest
from pages import SLOW, overflow
from PIL import Image
from playwright.sync_api import expect
from run_files import seen_options

from support.browser import fetch, labelling
from support.common import explain, read_metrics

# The names hold markup and quotes, so that a page which fails to escape them fails its test.
CLASSES = ["<b>red", "green & 'co'", 'blue "sky"']
COUNT = 90


class Work:
    """A folder of pictures, and the table in which they are labelled."""

    def __init__(self, home):
        self.home = home
        self.table = home / "labels.csv"
        (home / "photos").mkdir()

        rng = np.random.default_rng(0)
        for index in range(COUNT):
            pixels = rng.integers(0, 100, (32, 32, 3), np.uint8)
            pixels[..., index % 3] += 130
            Image.fromarray(pixels).save(home / f"photos/{index:02}.png")

    @contextmanager
    def served(self):
        options = ["--classes", ",".join(CLASSES), "--labels", self.table]
        options += [*seen_options(self.home), "--out", self.home / "run"]
        with labelling(self.home / "photos", *options) as (self.server, address):
            while json.loads(fetch(f"{address}/api/label/classes"))["embedded"] < COUNT:
                time.sleep(0.05)
            yield address

    def rows(self):
        if not self.table.exists():
            return []
        with open(self.table, newline="") as file:
            return [(it["image"], it["label"], it["split"]) for it in csv.DictReader(file)]

    def assert_truthful(self, count):
        rows = self.rows()
        assert len({image for image, _, _ in rows}) == len(rows) == count
        assert [label for _, label, _ in rows] == [CLASSES[class_of(image)] for image, _, _ in rows]


@pytest.fixture
def work(run, tmp_path):
    """This asks for `run` because that fixture sets the environment variables."""
    return Work(tmp_path)


def class_of(name):
    return int(name[-6:-4]) % 3


def shown(page):
    page.wait_for_function("() => document.querySelector('#shown')?.complete")
    return page.get_attribute("#shown", "alt")


def press(page, key):
    """Press a key, and wait for the next picture. Return the name of the one that was answered."""
    name = shown(page)
    page.keyboard.press(key)
    expect(page.locator("#shown")).not_to_have_attribute("alt", name)
    return name


def answer(page):
    """Accept the guess if it is right, and otherwise press the key of the right class."""
    truth = class_of(shown(page))
    is_right = page.locator("#guess").all_inner_texts() == [CLASSES[truth]]
    return press(page, "Enter" if is_right else str(truth + 1))


def post(address, route, value):
    return json.loads(fetch(f"{address}/api/label/{route}", json.dumps(value).encode()))


def change(picture):
    after = {"label": CLASSES[picture % 3], "split": "train"}
    return {"picture": picture, "before": None, "after": after}


def test_keyboard_alone_labels_skips_undoes_trains_and_reaches_the_report(work, tab):
    with work.served() as address:
        page = tab(address)
        shown(page)
        assert not work.table.exists()

        skipped = press(page, "s")
        assert work.rows() == [(f"photos/{skipped}", "", "train")]
        press(page, "u")
        assert (shown(page), work.rows()) == (skipped, [])

        for _ in range(30):
            is_test = page.get_attribute("#next", "data-split") == "test"
            assert page.locator("#guess").count() == (0 if is_test else 1)
            answer(page)
        work.assert_truthful(30)
        assert [split for _, _, split in work.rows()].count("test") == 6

        expect(page.locator("#accuracy")).to_contain_text("right on 6 of the 6 pictures")
        expect(page.locator("#curve svg")).to_be_visible()

        while page.evaluate("document.activeElement.id") != "train":
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        page.wait_for_url("**/images", timeout=SLOW)
        assert read_metrics(work.home / "run")["train_images"] == 24

        # The audit is of the labels as they were, however many are added.
        page.get_by_role("link", name="Label", exact=True).click()
        answer(page)
        expect(page.locator("#training")).to_contain_text("The labels have changed since")
        assert page.goto(f"{address}/audit", timeout=SLOW).ok
        explain("fix", work.home / "run", "--add", "snow", "--out", work.home / "fixed")
        assert read_metrics(work.home / "fixed")["train_images"] == 24
        page.get_by_role("link", name="Report").click()
        expect(page.locator("#holding")).to_contain_text("were chosen and not drawn at random")

    # A spreadsheet user's capitals and missing split neither stop training nor change the table.
    image, label, _ = work.rows()[0]
    lines = work.table.read_text().splitlines(keepends=True)
    with open(work.table, "w", newline="") as file:
        file.writelines([lines[0], *lines[2:]])
        csv.writer(file).writerow([image, label.upper(), ""])
    edited = work.table.read_bytes()

    with work.served() as address:
        page = tab(address)
        expect(page.locator("#training")).to_contain_text("The labels have changed since")
        expect(page.get_by_role("link", name="Inspector")).to_be_visible()
        expect(page.locator("#notices")).to_contain_text("capitals")

        page.click("#train")
        page.wait_for_url("**/images", timeout=SLOW)
        assert read_metrics(work.home / "run")["train_images"] == 25
        assert work.table.read_bytes() == edited


def test_enter_does_nothing_on_a_test_picture_and_a_held_key_answers_once(work, tab):
    with work.served() as address:
        page = tab(address)
        for _ in range(4):
            answer(page)

        name = shown(page)
        expect(page.locator("#for-testing")).to_be_visible()
        page.keyboard.press("Enter")
        page.wait_for_timeout(200)
        assert (shown(page), len(work.rows())) == (name, 4)

        for _ in range(5):
            page.keyboard.down("1")
            page.wait_for_timeout(100)
        assert len(work.rows()) == 5
        expect(page.locator("#untested")).to_contain_text("That says nothing of")


def test_two_tabs_get_different_pictures_and_lose_no_answer(work, tab):
    with work.served() as address:
        first = tab(address)
        answer(first)
        second = tab(address)
        for _ in range(8):
            assert shown(first) != shown(second)
            answer(second)
            answer(first)
        work.assert_truthful(17)

        # Each tab undoes its own answers.
        last_of_second = answer(second)
        last_of_first = answer(first)
        press(second, "u")
        assert shown(second) == last_of_second
        assert work.rows()[-1][0] == f"photos/{last_of_first}"

        with pytest.raises(HTTPError) as refusal:
            picture = int(last_of_first[:2])
            post(address, "answers", [{**change(picture + 1), "picture": picture}])
        assert "in another tab" in refusal.value.read().decode()
        work.assert_truthful(18)


def test_edits_from_a_spreadsheet_are_kept_and_an_unreadable_table_is_not_touched(work, tab):
    with work.served() as address:
        page = tab(address)
        first = answer(page)

        edited = f"\ufeffimage;label;split;note\r\nphotos/{first};purple;train;check again\r\n"
        work.table.write_bytes(edited.encode())
        second = press(page, "1")
        assert work.table.read_bytes().decode() == f"{edited}photos/{second};<b>red;train;\r\n"
        expect(page.locator(".choices")).to_contain_text("purple")

        # The first answer is no longer what this tab gave, so it is not this tab's to undo.
        press(page, "u")
        page.keyboard.press("u")
        expect(page.locator("#status")).to_contain_text("was labelled “purple”")
        assert work.table.read_bytes().decode() == edited

        work.table.write_text("a shopping list")
        page.keyboard.press("1")
        expect(page.locator("#notices")).to_contain_text("lacks the titles")
        assert work.table.read_text() == "a shopping list"

        work.table.write_text("image,label,split\n")
        expect(page.locator("#notices")).to_contain_text("has removed 1 of the labels")
        page.get_by_role("button", name="Put them back").click()
        expect(page.locator("#notices")).not_to_contain_text("has removed")
        assert work.rows() == [(f"photos/{first}", "purple", "train")]


def test_undo_that_could_not_be_saved_can_be_tried_again(work, tab):
    with work.served() as address:
        page = tab(address)
        first = answer(page)
        answer(page)

        work.table.chmod(0o400)
        page.keyboard.press("u")
        expect(page.locator("#status")).to_contain_text("read-only")

        work.table.chmod(0o600)
        press(page, "u")
        assert [image for image, _, _ in work.rows()] == [f"photos/{first}"]
        assert work.table.stat().st_mode & 0o777 == 0o600


def test_killing_the_server_loses_no_confirmed_answer(work):
    rng = random.Random(0)
    confirmed = {}

    for _ in range(6):
        with work.served() as address:
            held = {int(image[-6:-4]): label for image, label, _ in work.rows()}
            threading.Timer(rng.uniform(0.05, 0.25), work.server.kill).start()

            with pytest.raises((URLError, ConnectionError)):
                while True:
                    picture = rng.randrange(COUNT)
                    before = {"label": held[picture], "split": "train"} if picture in held else None
                    after = {"label": rng.choice(CLASSES), "split": "train"}

                    # The answer that is in flight may or may not be saved.
                    confirmed.pop(picture, None)
                    post(
                        address, "answers", [{"picture": picture, "before": before, "after": after}]
                    )
                    confirmed[picture] = held[picture] = after["label"]

        saved = {int(image[-6:-4]): label for image, label, _ in work.rows()}
        assert confirmed.items() <= saved.items()

    assert len(confirmed) > 10


def test_grid_labels_many_at_once_but_none_that_is_kept_for_testing(work, tab):
    with work.served() as address:
        page = tab(address)
        for _ in range(10):
            answer(page)
        expect(page.locator(".desk")).to_have_attribute("data-busy", "false")

        page.get_by_role("link", name="Grid and search").click()
        expect(page.locator("#ticked")).to_have_text("0")
        page.select_option("#show", "guessed-1")
        expect(page.locator("#grid")).not_to_contain_text(CLASSES[0])
        count = page.locator("#grid input").count()
        assert count > 10

        page.click("#select-all")
        page.keyboard.press("2")
        expect(page.locator("#grid input")).to_have_count(0)
        work.assert_truthful(10 + count)
        assert {split for _, _, split in work.rows()[10:]} == {"train"}

        page.keyboard.press("u")
        expect(page.locator("#grid .tile")).not_to_have_count(0)
        work.assert_truthful(10)

        page.goto(f"{address}/label/grid?like=2")
        names = page.locator("#grid img").evaluate_all("all => all.map(it => it.alt)")
        assert names[0] == "02.png"
        assert {class_of(name) for name in names[:20]} == {2}
        kept = page.locator("#grid .tile", has_text="kept for testing")
        assert kept.count() == kept.locator("input:disabled").count() > 0

        page.fill("[name=words]", "<i>sand & fur")
        page.keyboard.press("Enter")
        expect(page.locator(".like")).to_have_count(0)
        page.get_by_role("link", name="Next").click()
        expect(page.locator("[name=words]")).to_have_value("<i>sand & fur")
        expect(page.locator("#grid .tile")).to_have_count(COUNT - 48)


def test_classes_are_added_renamed_and_removed_and_the_table_still_trains(work, tab):
    with work.served() as address:
        page = tab(address)
        for _ in range(25):
            answer(page)

        page.get_by_role("link", name="Classes").click()
        for name, message in (('BLUE  "sky"', "twice"), ("grey", "is added")):
            page.fill("#add input", name)
            page.keyboard.press("Enter")
            expect(page.locator("#status")).to_contain_text(message)
        page.get_by_role("button", name="Remove").click()
        expect(page.locator("#classes input")).to_have_count(4)

        before = work.rows()
        page.locator("#classes input").first.fill("crimson")
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_contain_text("is now “crimson”")
        renamed = [(image, it.replace(CLASSES[0], "crimson"), split) for image, it, split in before]
        assert work.rows() == renamed != before

        page.get_by_role("link", name="One at a time").click()
        for _ in range(5):
            press(page, "u")
        assert work.rows() == renamed[:20]

    explain("--images", work.table, *seen_options(work.home), "--out", work.home / "run")
    classes = read_metrics(work.home / "run")["classes"]
    assert {it["name"] for it in classes} == {"crimson", *CLASSES[1:]}


def test_pages_fit_a_phone_and_need_the_token(work, tab, browser):
    with work.served() as address:
        post(address, "answers", [change(picture) for picture in range(6)])
        page = tab(address)
        page.set_viewport_size({"width": 360, "height": 740})
        for path in ("label", "label/grid", "label/grid?like=1", "label/classes"):
            assert page.goto(f"{address}/{path}").ok
            assert overflow(page) <= 0
            assert page.locator("main b").count() == 0

        stranger = browser.new_page()
        for path in ("label", "api/label", "label/pictures/0/tile"):
            assert stranger.request.get(f"{address}/{path}").status == 401
        assert stranger.request.post(f"{address}/api/label/answers", data="[]").status == 401
        stranger.close()
