"""A picture's page, its saved files, and uploads."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import ENCODER
from pages import longest, settled
from PIL import Image
from playwright.sync_api import expect

from support.browser import inspector, serving
from support.common import embed, unit


def download(page, kind):
    with page.expect_download() as started:
        page.get_by_role("link", name=kind, exact=True).click()
    return started.value.suggested_filename, started.value.path().read_text()


def upload(page, path):
    page.set_input_files("#upload", path)
    page.wait_for_url(re.compile(r"/images/u\d"))


def plain(folder, colour, side=32):
    Image.new("RGB", (side, side), colour).save(folder / f"{colour}.png")
    return folder / f"{colour}.png"


@pytest.mark.parametrize("width", [390, 740, 800, 900, 1280])
def test_names_in_the_waterfall_have_room(page, run, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"/images/{longest(run)[0]}")
    assert min(name.bounding_box()["width"] for name in page.locator("#waterfall a").all()) > 90


def test_saved_what_if_is_marked_and_has_its_own_name_and_residual(page, run, tmp_path):
    index, why, code = longest(run)
    page.goto(f"/images/{index}")
    name, figure = download(page, "SVG")
    assert "what-if" not in figure.lower()
    settled(page, lambda: page.locator("#waterfall [type=checkbox]").first.uncheck())
    other_name, figure = download(page, "SVG")
    assert other_name != name and "what-if" in figure.lower()
    saved = json.loads(download(page, "JSON")[1])
    signal = unit(embed(tmp_path, "--encoder", ENCODER, "--images", why["image"])[0] - run.mean)
    rest = signal - sum(value * run.atoms[atom] for atom, value in list(code.items())[1:])
    assert saved["what_if"] and saved["unexplained"] == pytest.approx(np.sum(rest**2), abs=1e-3)


def test_saved_figure_keeps_the_true_label_and_the_warning(small_run, tab, tmp_path):
    wrong = small_run.where(lambda why: why["label"] != why["prediction"])[0]
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/images/{wrong}")
        assert f"true class is {small_run.explanations[wrong]['label']}" in download(page, "SVG")[1]
        upload(page, plain(tmp_path, "yellow", side=400))
        expect(page.locator(".answer")).to_contain_text(re.compile("Unlike all.*32.pixel"))
        assert "this means little" not in page.inner_text(".answer")
        assert "unlike" in download(page, "SVG")[1].lower()


def test_address_of_an_upload_never_comes_to_mean_another_picture(small_run, tab, tmp_path):
    with inspector(small_run.folder) as address:
        first = tab(address)
        upload(first, plain(tmp_path, "yellow"))
    with serving(small_run.folder, port=address.rsplit(":")[-1]):
        upload(tab(address), plain(tmp_path, "blue"))
        first.reload()
        expect(first.locator("main")).to_contain_text("drop the picture again")


def test_controls_agree_with_the_numbers_after_a_huge_value_and_a_decimal_comma(page, run):
    index, _, code = longest(run)
    page.goto(f"/images/{index}")
    field = page.locator("#waterfall [type=number]").first
    field.fill("5000")
    expect(page.locator("#status")).to_contain_text("a number from -1000 to 1000")
    settled(page, lambda: page.locator("#waterfall [type=checkbox]").nth(1).uncheck())
    first, second = json.loads(download(page, "JSON")[1])["concepts"][:2]
    assert (first["coefficient"], second["coefficient"]) == (next(iter(code.values())), 0)
    expect(field).to_have_value(f"{first['coefficient']:.3f}")
    field.select_text()
    settled(page, lambda: page.keyboard.type("0,5"))
    assert json.loads(download(page, "JSON")[1])["concepts"][0]["coefficient"] == 0.5


def test_failed_upload_can_be_dismissed_and_tried_again_and_none_is_ignored(page, tmp_path):
    Path(tmp_path / "yellow.png").write_text("not yet")
    page.goto("/classes")
    page.set_input_files("#upload", tmp_path / "yellow.png")
    expect(page.locator("#status")).to_contain_text("unreadable")
    # A browser reports no change when the same file is chosen again, unless the field was emptied.
    expect(page.locator("#upload")).to_have_value("")
    page.click("#dismiss")
    expect(page.locator("#status")).to_be_empty()
    page.set_input_files("#upload", [plain(tmp_path, "yellow"), plain(tmp_path, "blue")])
    expect(page.locator(".tile")).to_contain_text(["blue.png", "yellow.png"])


def test_dragging_moves_the_box_or_paints_over_and_can_be_undone(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/images/0")
        logits, canvas = [page.inner_text("#logit")], page.locator("#canvas").bounding_box()
        for kind, edges in ("box", (0.1, 0.1, 0.6, 0.7)), ("cover", (0.2, 0.2, 0.5, 0.5)):
            page.check(f"[value={kind}]")
            for (x, y), press in (edges[:2], page.mouse.down), (edges[2:], page.mouse.up):
                page.mouse.move(
                    canvas["x"] + x * canvas["width"], canvas["y"] + y * canvas["height"]
                )
                settled(page, press)
            logits.append(page.inner_text("#logit"))
        saved = json.loads(download(page, "JSON")[1])
        assert saved["what_if"] and saved["box"] == pytest.approx([0.1, 0.1, 0.6, 0.7])
        assert len(set(logits)) == 3
        page.click("#reset")
        expect(page.locator("#logit")).to_have_text(logits[0])


def test_waterfall_is_on_the_first_screen_and_a_row_lights_its_own_part(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/images/{longest(small_run)[0]}")
        page.set_viewport_size({"width": 1280, "height": 800})
        assert page.locator("#logit").bounding_box()["y"] < 780
        assert page.locator("#pushes").bounding_box()["width"] > 350
        expect(page.locator("#sentence")).to_contain_text(
            re.compile("says .* sure, mostly because")
        )
        row, pushes = page.locator("[data-overlay]").first, page.locator("#pushes")
        row.hover()
        expect(pushes).to_have_attribute("src", row.get_attribute("data-overlay"))
        page.locator("h1").hover()
        expect(pushes).to_have_attribute("src", pushes.get_attribute("data-all"))
