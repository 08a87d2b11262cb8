"""Tests that the Fix page saves what it shows, whatever happens to tabs, the server or files."""

import resource
import shlex
import shutil
import time
from pathlib import Path

from pages import SLOW, port_of, refit, save, start_held_refit, training_path
from PIL import Image
from playwright.sync_api import expect
from run_files import config_of, new_names_beside

from support.browser import inspector, serving
from support.common import explain, read_metrics


def test_two_tabs_share_their_edits_and_save_only_the_result_that_shows_them(small_run, tab):
    with inspector(small_run.folder) as address:
        first = tab(f"{address}/fix")
        second = tab(f"{address}/fix")
        refit(first, "fur")
        expect(second.locator("[name=exclude]")).to_have_value("fur")

        second.locator("[name=exclude]").press("End")
        second.keyboard.type("\nglass")
        expect(first.locator("#changed")).to_be_visible()

        first.click("#save")
        expect(first.locator("#status")).to_contain_text("Nothing was saved")
        assert not new_names_beside(small_run)

        refit(second)
        assert config_of(save(second))["concepts"]["exclude"] == ["fur", "glass"]


def test_edits_survive_a_restart_and_the_page_says_what_happened(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/fix")
        refit(page, "fur")

    page.click("#save")
    expect(page.locator("#status")).to_contain_text("does not answer")

    with serving(small_run.folder, port=port_of(address)):
        assert config_of(save(page))["concepts"]["exclude"] == ["fur"]

    with serving(small_run.folder, port=port_of(address)):
        page.reload()
        expect(page.locator("#gone")).to_contain_text("restart")
        expect(page.locator("[name=exclude]")).to_have_value("fur")


def test_address_sets_a_cookie_and_edits_survive_a_new_token(small_run, browser):
    page = browser.new_page()
    with serving(small_run.folder, token="the;first") as (_, address):
        page.goto(address)
        expect(page.locator("main")).to_contain_text("open the address that it printed")

        page.goto(f"{address}/?token=the%3Bfirst")
        expect(page).to_have_url(f"{address}/")

        page.get_by_role("link", name="Fix").click()
        page.fill("[name=exclude]", "fur")

    with serving(small_run.folder, port=port_of(address), token="the-second"):
        refit(page)
        expect(page.locator("#status")).to_contain_text("needs the inspector's token")

        page.goto(f"{address}/fix?token=the-second")
        expect(page.locator("[name=exclude]")).to_have_value("fur")

    page.close()


def test_text_that_is_typed_before_the_scripts_have_loaded_is_kept(page):
    page.goto("/fix")
    page.fill("[name=exclude]", "fur")

    held = []
    page.route("**/refit.js", lambda route: held.append(route))
    with page.expect_request("**/refit.js"):
        page.goto("/fix", wait_until="commit")

    page.fill("[name=exclude]", "glass")
    held[0].continue_()
    expect(page.locator("[name=exclude]")).to_have_value("fur\nglass")


def test_bans_add_up_and_typed_lines_stay_and_are_never_dropped_by_a_save(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(address)
        for text in ("fur", "glass"):
            page.goto(f"{address}/concepts/{small_run.concepts.index(text)}")
            page.get_by_text("Ban this concept").click()
            page.wait_for_url(f"{address}/fix")

        page.fill("[name=add]", "moss")
        page.goto(f"{address}/classes")
        page.goto(f"{address}/fix")
        expect(page.locator("[name=exclude]")).to_have_value("fur\nglass")
        expect(page.locator("[name=add]")).to_have_value("moss")

        # A line that is typed during the refit is not in its result, so saving is refused.
        held = start_held_refit(page)
        page.fill("[name=add]", "moss\nrust")
        held[0].continue_()
        page.click("#save", timeout=SLOW)
        expect(page.locator("#status")).to_contain_text("Nothing was saved")
        expect(page.locator("[name=add]")).to_have_value("moss\nrust")
    assert not new_names_beside(small_run)


def test_pictures_that_changed_or_moved_are_reported(small_run, tab):
    Image.new("RGB", (32, 32), "yellow").save(small_run.explanations[0]["image"])

    with inspector(small_run.folder) as address:
        page = tab(f"{address}/fix")
        refit(page)
        expect(page.locator("#status")).to_contain_text("changed: ")
        assert page.locator("#result").count() == 0

        page.goto(f"{address}/images/0")
        expect(page.locator("#fault")).to_contain_text("has changed")
        assert page.request.get(f"{address}/images/0/picture").status == 404

        page.goto(f"{address}/images/1")
        assert page.locator("#fault, #lost").count() == 0

        shutil.move(small_run.folder.with_name("set"), small_run.folder.with_name("elsewhere"))
        page.goto(address)
        expect(page.locator("#lost")).to_contain_text("no longer where they were")


def test_page_of_another_run_bans_nothing_and_a_saved_run_lists_its_fixes(small_run, tab):
    fixed = small_run.folder.with_name("fixed")
    explain("fix", small_run.folder, "--ban", small_run.concepts[0], "--out", fixed)

    with inspector(small_run.folder) as address:
        page = tab(f"{address}/concepts/1")

    # The tab still shows the first run, but another run now answers at its address.
    with serving(fixed, port=port_of(address)):
        page.get_by_text("Ban this concept").click()
        expect(page.locator("main")).to_contain_text("another run")

        page.goto(f"{address}/fix")
        expect(page.locator("[name=exclude]")).to_have_value("")
        expect(page.locator("#earlier")).to_contain_text(small_run.concepts[0])


def test_enter_in_the_search_box_bans_and_starts_no_refit(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/fix")
        requests = []
        page.on("request", lambda request: requests.append(request.url))

        page.fill("#find", "fur")
        page.press("#find", "Enter")
        expect(page.locator("[name=exclude]")).to_have_value("fur")
        assert not requests


def test_interrupted_save_leaves_a_whole_run_or_none(small_run, tab):
    with serving(small_run.folder) as (server, address):
        page = tab(f"{address}/fix")
        refit(page, "fur")

        # The server is stopped as soon as the first trace of the save is on the disk.
        page.evaluate("setTimeout(() => document.querySelector('#save').click(), 50)")
        deadline = time.monotonic() + 60
        while not new_names_beside(small_run) and time.monotonic() < deadline:
            pass

        # A kill stands in for Ctrl-C, whose signal a background job would ignore.
        server.kill()
        server.wait()

    assert new_names_beside(small_run)

    with serving(small_run.folder, port=port_of(address)):
        save(page)

    for name in new_names_beside(small_run):
        assert config_of(small_run.folder.with_name(name))["concepts"]["exclude"] == ["fur"]
        assert not name.startswith(".")


def test_save_on_a_full_disk_says_so_leaves_nothing_and_can_be_tried_again(small_run, tab):
    with serving(small_run.folder) as (server, address):
        page = tab(f"{address}/fix")
        refit(page, "fur")

        # A limit on the size of files makes writing fail as a full disk does.
        soft_limit, hard_limit = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (2000, hard_limit))
        page.click("#save")
        expect(page.locator("#status")).to_contain_text("cannot write", timeout=SLOW)
        assert not new_names_beside(small_run)

        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
        assert save(page).name == "run-fixed"


def activate_by_keyboard(page, text):
    """Press Tab until a control with this text has the focus, and then Enter."""
    page.wait_for_load_state()
    for _ in range(200):
        if page.evaluate("text => document.activeElement.innerText === text", text):
            page.keyboard.press("Enter")
            return
        page.keyboard.press("Tab")

    raise AssertionError(f"the keyboard does not reach {text}")


def test_whole_audit_works_from_the_keyboard(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(address)
        activate_by_keyboard(page, "Audit")
        expect(page.locator("#marks h3").first).to_contain_text("100% of the bluish", timeout=SLOW)

        activate_by_keyboard(page, "Ignore this mark")
        expect(page.locator("#pending li")).to_have_count(1)

        activate_by_keyboard(page, "Audit")
        page.wait_for_url("**/audit")
        activate_by_keyboard(page, "Leave out")
        activate_by_keyboard(page, "Fix")
        expect(page.locator("#pending li")).to_have_count(2)

        activate_by_keyboard(page, "Refit")
        expect(page.locator("#save")).to_be_focused(timeout=SLOW)

        page.keyboard.press("Enter")
        fixed = Path(shlex.split(page.inner_text("#saved code", timeout=SLOW))[-1])

    fixes = config_of(fixed)["fixes"]
    assert len(fixes["ignore"]) == 1
    assert len(fixes["leave_out"]) == 1
    assert read_metrics(fixed)["accuracy"] > small_run.metrics["accuracy"]


def test_dragged_box_and_a_new_label_reach_the_saved_run(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/{training_path(address, 40)}")
        page.select_option("#relabel select", "reddish")
        page.get_by_role("button", name="Relabel").click()

        # The drag ends outside the picture, so the box must stop at its corner.
        page.goto(f"{address}/{training_path(address, 0)}")
        x, y, width, height = page.locator("#canvas").bounding_box().values()
        page.mouse.move(x + width / 2, y + height / 4)
        page.mouse.down()
        page.mouse.move(x - 9, y - 9)
        page.mouse.up()

        fields = page.locator("#box input")
        edges = fields.evaluate_all("all => all.map(field => field.valueAsNumber)")
        assert edges == [0, 0, 50, 25]

        page.get_by_role("button", name="Ignore this mark").click()
        refit(page)
        fixes = config_of(save(page))["fixes"]

    assert len(fixes["ignore"]) == 1
    assert list(fixes["relabel"].values()) == ["reddish"]


def test_each_tab_shows_the_result_that_the_other_has_made_or_saved(small_run, tab):
    with inspector(small_run.folder) as address:
        first = tab(f"{address}/fix")
        second = tab(f"{address}/fix")

        for tab_in_use, other, word in ((first, second, "fur"), (second, first, "glass")):
            refit(tab_in_use, word)
            expect(other.locator("#applied")).to_contain_text(word)
            expect(other.locator("#changed")).to_be_hidden()

            folder = save(tab_in_use)
            expect(other.locator("#saved")).to_contain_text(folder.name)
            expect(other.locator("#save")).to_have_count(0)


def test_renaming_a_pattern_forgets_its_old_name_after_its_examples_changed(small_run, tab):
    def name_first_pattern(run, name):
        with inspector(run) as address:
            page = tab(f"{address}/fix")
            page.fill("[name=names]", f"1: {name}")
            refit(page)
            assert "lost" not in page.inner_text("#applied")
            return save(page)

    named = name_first_pattern(small_run.folder, "dust")
    (example, *_) = config_of(named)["seen"]["names"][0]["examples"]
    thinned = named.with_name("thinned")
    explain("fix", named, "--leave-out", example, "--out", thinned)

    renamed = name_first_pattern(thinned, "haze")
    assert [it["name"] for it in config_of(renamed)["seen"]["names"]] == ["haze"]
