"""Tests that the inspector loses no edit, and that its pages show only what is really so."""

from pathlib import Path

from pages import SLOW, overflow, refit, save, start_held_refit, training_path
from PIL import Image
from playwright.sync_api import expect
from run_files import config_of, new_names_beside

from support.browser import admit, inspector, serving
from support.common import explain, predict


def test_reload_during_a_refit_shows_that_it_runs_and_then_its_result(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/fix")
        page.fill("[name=exclude]", "glass")
        held = start_held_refit(page)

        page.goto(f"{address}/classes")
        expect(page.locator("nav [href='/fix']")).to_have_attribute("data-count", "running")

        with page.expect_request("**/api/refit*"):
            page.goto(f"{address}/fix")
        expect(page.locator("#status")).to_contain_text("Refitting")

        held[-1].continue_()
        expect(page.locator("#applied")).to_contain_text("glass", timeout=SLOW)


def test_later_edit_is_not_called_saved_and_a_second_save_updates_the_same_run(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/fix")
        refit(page, "fur")
        folder = save(page)
        expect(page.locator("#saved")).to_be_focused()

        page.fill("[name=exclude]", "fur\nglass")
        expect(page.locator("#saved")).to_be_hidden()
        expect(page.locator("#changed")).to_be_visible()

        refit(page)
        assert save(page) == folder
        assert new_names_beside(small_run) == {"run-fixed"}

    assert config_of(folder)["concepts"]["exclude"] == ["fur", "glass"]


def test_saved_fixes_can_be_undone_and_a_left_out_file_may_be_deleted(small_run, tab):
    fixed = small_run.folder.with_name("fixed")
    pictures = small_run.folder.with_name("set")
    first, second = sorted((pictures / "train/reddish").iterdir())[:2]
    fixes = ["--ban", "fur", "--leave-out", first, "--relabel", second, "bluish"]
    explain("fix", small_run.folder, *fixes, "--out", fixed)
    first.unlink()

    with inspector(fixed) as address:
        page = tab(f"{address}/audit")
        expect(page.locator("h1")).to_have_text("Audit")

        page.goto(f"{address}/{training_path(address, 60)}")
        page.locator(".about").get_by_role("button", name="Undo").click()

        page.goto(f"{address}/fix")
        page.locator("#earlier li", has_text="fur").get_by_role("button").click()
        refit(page)
        expect(page.locator("#applied")).to_contain_text("Undone: Bans “fur”")

        config = config_of(save(page))

    assert config["concepts"]["exclude"] == []
    assert config["fixes"]["relabel"] == {}


def test_pending_label_is_shown_on_its_picture_and_can_be_taken_back(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/audit")
        button = page.locator("[data-edit=relabel]").first
        label = button.get_attribute("data-label")
        button.click()
        page.locator("#labels .tile").first.click()
        expect(page.locator("#relabel select")).to_have_value(label)

        page.get_by_role("button", name="Relabel").click()
        expect(page.locator("#pending li")).to_contain_text(f"as {label}")

        page.get_by_role("button", name="Remove").click()
        expect(page.locator("#relabel select")).not_to_have_value(label)


def test_pattern_name_outlasts_leaving_a_picture_out_and_a_lost_name_is_reported(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/{training_path(address, 5)}")
        page.get_by_role("button", name="Leave out").click()

        # Atoms 0 to 5 are the words, and the patterns follow. Asking twice must add one line.
        for atom in (6, 6, 7):
            page.goto(f"{address}/concepts/{atom}")
            page.get_by_text("Name this pattern").click()
            page.wait_for_url(f"{address}/fix")
        expect(page.locator("[name=names]")).to_have_value("1:\n2: ")

        page.keyboard.type("rust")
        refit(page)
        fixed = save(page)

    assert "rust (a user's name for pattern 2)" in (fixed / "metrics.json").read_text()

    changed = ["--set=seen.patterns=0", "--out", fixed.with_name("other")]
    assert "“rust” (lost" in explain("--config", fixed / "config.toml", *changed)


def touch(devtools, event, points):
    """Send a touch event through Chromium's DevTools protocol, since Playwright can only tap."""
    devtools.send("Input.dispatchTouchEvent", {"type": event, "touchPoints": points})


def test_box_shows_its_matches_survives_back_and_its_effect_tops_the_audit(small_run, browser):
    with inspector(small_run.folder) as address:
        page = browser.new_context(has_touch=True).new_page()
        admit(page, address)
        page.goto(f"{address}/{training_path(address, 0)}")

        # The finger draws a box around the red corner.
        page.tap("#draw")
        page.evaluate("scrollTo(0, 0)")
        x, y, width, height = page.locator("#canvas").bounding_box().values()
        devtools = page.context.new_cdp_session(page)
        touch(devtools, "touchStart", [{"x": x + 1, "y": y + 1}])
        touch(devtools, "touchMove", [{"x": x + width / 2, "y": y + height / 4}])
        touch(devtools, "touchEnd", [])
        expect(page.locator("#match h2")).to_contain_text("100% of the bluish", timeout=SLOW)

        # The result stands beside the picture, where the user is looking.
        result = page.locator("#match").bounding_box()
        assert result["x"] >= x + width
        assert result["y"] < y + height / 2

        page.get_by_role("button", name="Ignore this mark").click()
        page.wait_for_url("**/fix")
        page.go_back()
        expect(page.locator("[name=right]")).to_have_value("50")

        page.goto(f"{address}/fix")
        refit(page)
        fixed = save(page)

    with inspector(fixed) as address:
        admit(page, address)
        page.goto(f"{address}/audit")
        expect(page.locator("main section").first).to_contain_text("before the fix")
        assert page.locator(".ignored .tile").count() > 4

    page.context.close()


def share_led_by_taught_concept(model, folder, text):
    """Return the share of a folder's pictures whose explanation starts with a taught concept."""
    firsts = [explanation["concepts"][0] for explanation in predict(model, folder)]
    matches = [concept["text"] == text and concept["kind"] == "taught" for concept in firsts]
    return sum(matches) / len(matches)


def test_concept_is_taught_from_five_pictures_and_predict_names_it(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/teach")
        page.fill("#concept", "a red corner")
        for index in range(5):
            page.locator("[data-example]").nth(index).click()
        page.get_by_role("button", name="Ask me").click()

        # The inspector asks about 16 more pictures, of which the bluish ones have the corner.
        for count in range(6, 22):
            expect(page.locator("#question")).to_be_focused(timeout=SLOW)

            picture = page.locator("#question img")
            name = picture.get_attribute("alt")
            page.keyboard.press("y" if "bluish" in name else "n")
            expect(picture, f"answer {count}").not_to_have_attribute("alt", name)

        page.get_by_text("Refit with it").click()
        expect(page.locator("#applied")).to_contain_text("from 21 pictures", timeout=SLOW)

        fixed = save(page)

    train = fixed.with_name("set") / "train"
    assert share_led_by_taught_concept(fixed, train / "bluish", "a red corner") >= 0.7
    assert share_led_by_taught_concept(fixed, train / "reddish", "a red corner") <= 0.1


def test_many_uploads_get_a_page_that_stays_and_says_which_are_unfamiliar(small_run, tab, tmp_path):
    unfamiliar = tmp_path / "odd.png"
    Image.new("RGB", (32, 32), "yellow").save(unfamiliar)
    familiar = [explanation["image"] for explanation in small_run.explanations[:41]]

    with inspector(small_run.folder) as address:
        page = tab(address)
        page.set_input_files("#upload", [*familiar, unfamiliar])
        page.wait_for_url("**/uploads", timeout=SLOW)

        page.goto(f"{address}/classes")
        page.get_by_role("link", name="Yours").click()
        expect(page.locator(".tile")).to_have_count(42)
        expect(page.locator(".tile").first).to_contain_text("Unlike the training pictures")


def test_controls_show_only_what_was_applied(small_run, tab):
    # Switching off the first concept must change the logit by enough to show.
    firsts = [abs(why["concepts"][0]["contribution"]) for why in small_run.explanations]
    assert max(firsts) > 0.05
    index = firsts.index(max(firsts))

    with inspector(small_run.folder) as address:
        page = tab(f"{address}/images/{index}")
        logit = page.inner_text("#logit")

        field = page.locator("#waterfall [type=number]").first
        field.select_text()
        field.press_sequentially("5000", delay=150)
        expect(page.locator("#status")).to_contain_text("not applied")
        expect(page.locator("#logit")).to_have_text(logit)

        box = page.locator("#waterfall [type=checkbox]").first
        page.route(f"**/images/{index}?*", lambda route: route.abort())
        box.click()
        expect(page.locator("#status")).to_contain_text("does not answer")
        expect(box).to_be_checked()

        page.unroute_all()
        box.dblclick()
        expect(page.locator("#logit")).not_to_have_text(logit)
        expect(box).not_to_be_checked()


def test_every_link_to_a_concept_names_its_run(page):
    for path in ("/concepts", "/classes/0", "/images/0"):
        page.goto(path)
        links = page.locator("a[href^='/concepts/']").evaluate_all("all => all.map(a => a.search)")
        assert links
        assert all("run=" in link for link in links)


def test_copies_in_different_classes_are_shown_large_with_their_names_and_links(small_run, tab):
    source = Path(small_run.explanations[0]["image"])
    source.parents[2].joinpath("train/reddish/twin.png").write_bytes(source.read_bytes())
    explain("--config", small_run.folder / "config.toml", "--out", small_run.folder)

    with inspector(small_run.folder) as address:
        page = tab(f"{address}/audit")
        group = page.locator("#copies .caution").first
        expect(group).to_contain_text("twin.png")
        assert group.locator("img").first.bounding_box()["width"] > 200

        group.locator(".tile", has_text="test").click()
        expect(page.locator("main")).to_contain_text("is trained on")


def test_report_fits_a_phone_and_its_plot_has_a_key_for_line_and_band(small_run, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((small_run.folder / "report.html").as_uri())
    assert overflow(page) <= 0

    keys = page.locator("#holding svg g g")
    assert keys.all_text_contents() == ["Errors", "95% interval"]
    assert keys.last.locator("path").get_attribute("fill")

    page.close()


def test_service_page_asks_for_the_token_in_plain_words(small_run, browser):
    with serving("--model", small_run.folder) as (_, address):
        page = browser.new_page()
        page.goto(address)
        page.set_input_files("#upload", small_run.explanations[0]["image"])
        expect(page.locator("#answers")).to_contain_text("Type the token above")

        page.close()
