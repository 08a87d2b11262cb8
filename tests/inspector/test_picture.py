"""Tests of a picture's page, of the files that it saves, and of uploads."""

import re

import numpy as np
import pytest
from pages import download, download_json, port_of, redrawing
from PIL import Image
from playwright.sync_api import expect
from run_files import TRUST_WORDS, is_wrong

from support.browser import inspector, serving
from support.common import TINY_ENCODER, embed, explain, predict, read_explanations, unit


def download_svg(page):
    return download(page, "SVG").path().read_text()


def upload(page, path):
    page.set_input_files("#upload", path)
    page.wait_for_url(re.compile(r"/images/u\d"))


def write_plain_picture(folder, colour, side=32):
    path = folder / f"{colour}.png"
    Image.new("RGB", (side, side), colour).save(path)
    return path


@pytest.mark.parametrize("width", [390, 740, 800, 900, 1280])
def test_names_in_the_waterfall_have_room(page, run, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"/images/{run.longest()}")
    assert min(name.bounding_box()["width"] for name in page.locator("#waterfall a").all()) > 90


def test_saved_what_if_is_marked_and_has_its_own_name_and_residual(page, run, tmp_path):
    index = run.longest()
    explanation = run.explanations[index]
    page.goto(f"/images/{index}")
    original = download(page, "SVG")
    assert "what-if" not in original.path().read_text().lower()

    with redrawing(page):
        page.locator("#waterfall [type=checkbox]").first.uncheck()
    edited = download(page, "SVG")
    assert edited.suggested_filename != original.suggested_filename
    assert "what-if" in edited.path().read_text().lower()

    embedding = embed(tmp_path, "--encoder", TINY_ENCODER, "--images", explanation["image"])[0]
    remaining = list(run.code(explanation).items())[1:]
    reconstruction = sum(value * run.atoms[atom] for atom, value in remaining)
    residual = unit(embedding - run.mean) - reconstruction

    saved = download_json(page)
    assert saved["what_if"]
    assert saved["unexplained"] == pytest.approx(np.sum(residual**2), abs=1e-3)


def test_saved_figure_keeps_the_true_label_and_the_warning(small_run, tab, tmp_path):
    wrong = small_run.where(is_wrong)[0]
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/images/{wrong}")
        assert f"true class is {small_run.explanations[wrong]['label']}" in download_svg(page)

        upload(page, write_plain_picture(tmp_path, "yellow", side=400))
        expect(page.locator(".answer")).to_contain_text(re.compile("Unlike all.*32.pixel"))
        assert "this means little" not in page.inner_text(".answer")
        assert "unlike" in download_svg(page).lower()


def test_address_of_an_upload_never_comes_to_mean_another_picture(small_run, tab, tmp_path):
    with inspector(small_run.folder) as address:
        first = tab(address)
        upload(first, write_plain_picture(tmp_path, "yellow"))

    with serving(small_run.folder, port=port_of(address)):
        upload(tab(address), write_plain_picture(tmp_path, "blue"))
        first.reload()
        expect(first.locator("main")).to_contain_text("drop the picture again")


def test_controls_agree_with_the_numbers_after_a_huge_value_and_a_decimal_comma(page, run):
    index = run.longest()
    page.goto(f"/images/{index}")
    field = page.locator("#waterfall [type=number]").first
    field.fill("5000")
    expect(page.locator("#status")).to_contain_text("a number from -1000 to 1000")

    # The next edit must drop the refused value, both from the field and from the numbers.
    with redrawing(page):
        page.locator("#waterfall [type=checkbox]").nth(1).uncheck()
    first, second = download_json(page)["concepts"][:2]
    assert first["coefficient"] == run.explanations[index]["concepts"][0]["coefficient"]
    assert second["coefficient"] == 0
    expect(field).to_have_value(f"{first['coefficient']:.3f}")

    field.select_text()
    with redrawing(page):
        page.keyboard.type("0,5")
    assert download_json(page)["concepts"][0]["coefficient"] == 0.5


def test_failed_upload_can_be_dismissed_and_tried_again_and_none_is_ignored(page, tmp_path):
    (tmp_path / "yellow.png").write_text("not yet")
    page.goto("/classes")
    page.set_input_files("#upload", tmp_path / "yellow.png")
    expect(page.locator("#status")).to_contain_text("unreadable")
    # A browser reports no change when the same file is chosen again, unless the field was emptied.
    expect(page.locator("#upload")).to_have_value("")

    page.click("#dismiss")
    expect(page.locator("#status")).to_be_empty()

    pictures = [write_plain_picture(tmp_path, colour) for colour in ("yellow", "blue")]
    page.set_input_files("#upload", pictures)
    expect(page.locator(".tile")).to_contain_text(["blue.png", "yellow.png"])


def drag(page, canvas, start, end):
    """Drag the mouse between two points, given as fractions of the canvas's width and height."""
    for (x, y), use_button in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(canvas["x"] + x * canvas["width"], canvas["y"] + y * canvas["height"])
        with redrawing(page):
            use_button()


def test_dragging_moves_the_box_or_paints_over_and_can_be_undone(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/images/0")
        original_logit = page.inner_text("#logit")
        canvas = page.locator("#canvas").bounding_box()

        page.check("[value=box]")
        drag(page, canvas, (0.1, 0.1), (0.6, 0.7))
        boxed_logit = page.inner_text("#logit")

        page.check("[value=cover]")
        drag(page, canvas, (0.2, 0.2), (0.5, 0.5))
        covered_logit = page.inner_text("#logit")

        saved = download_json(page)
        assert saved["what_if"]
        assert saved["box"] == pytest.approx([0.1, 0.1, 0.6, 0.7])
        assert len({original_logit, boxed_logit, covered_logit}) == 3

        page.click("#reset")
        expect(page.locator("#logit")).to_have_text(original_logit)


def test_waterfall_is_on_the_first_screen_and_a_row_lights_its_own_part(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/images/{small_run.longest()}")
        page.set_viewport_size({"width": 1280, "height": 800})
        heat_map = page.locator("#pushes")
        assert page.locator("#logit").bounding_box()["y"] < 780
        assert heat_map.bounding_box()["width"] > 350

        sentence = re.compile("says .* sure, mostly because")
        expect(page.locator("#sentence")).to_contain_text(sentence)

        row = page.locator("[data-overlay]").first
        row.hover()
        expect(heat_map).to_have_attribute("src", row.get_attribute("data-overlay"))

        page.locator("h1").hover()
        expect(heat_map).to_have_attribute("src", heat_map.get_attribute("data-all"))


def test_button_paints_over_each_word_and_shows_the_fall_that_the_command_gives(small_run, tab):
    untested = small_run.folder.parent / "untested"
    config = small_run.folder / "config.toml"
    explain("--config", config, *TRUST_WORDS, "--out", untested)

    index, explanation = next(
        (index, explanation)
        for index, explanation in enumerate(read_explanations(untested))
        if any(concept["kind"] == "word" for concept in explanation["concepts"])
    )
    (checked,) = predict(untested, explanation["image"], "--check")
    falls = [concept["fall"] for concept in checked["concepts"] if concept["kind"] == "word"]

    with inspector(untested) as address:
        page = tab(f"{address}/images/{index}")
        page.get_by_role("button", name="Paint over each word").click()

        cells = page.locator("#check tbody td:nth-of-type(2) .number")
        expect(cells).to_have_count(len(falls))
        shown = [float(text.replace("−", "-")) for text in cells.all_inner_texts()]
        assert shown == pytest.approx(falls, abs=0.006)
        expect(page.locator("#what-if")).to_have_count(0)
