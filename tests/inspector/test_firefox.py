"""Tests the main tasks once in the system's Firefox, which Playwright cannot drive."""

import shutil

import pytest
from marionette_driver import Wait
from marionette_driver.marionette import Marionette

from support.browser import TOKEN, inspector


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = Marionette(bin=program, headless=True, gecko_log=str(tmp_path / "firefox.log"))
    driver.start_session()
    driver.timeout.implicit = 60

    yield driver

    driver.cleanup()


def test_firefox_filters_asks_what_if_audits_and_saves(small_run, firefox):
    def find(selector):
        return firefox.find_element("css selector", selector)

    with inspector(small_run.folder) as address:
        firefox.navigate(f"{address}/images?token={TOKEN}")
        find("[name=label] [value='1']").click()
        Wait(firefox, 60).until(lambda _: find("#count").text == "15")

        # The coefficient is typed with a decimal comma.
        firefox.navigate(f"{address}/images/0")
        firefox.execute_script("arguments[0].select()", [find("#waterfall [type=number]")])
        firefox.actions.sequence("key", "keyboard").send_keys("0,5").perform()
        Wait(firefox, 60).until(lambda _: firefox.get_url().endswith("%3A0.5"))
        assert find("#what-if").is_displayed()

        firefox.navigate(f"{address}/audit")
        find("[data-edit=ignore]").click()
        assert "Ignore the finding" in find("#pending li").text

        find("[name=exclude]").send_keys("fur")
        find("#refit .primary").click()
        find("#save").click()
        assert "run-fixed" in find("#saved").text
