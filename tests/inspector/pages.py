"""Reading a page, and acting on it."""

from playwright.sync_api import expect

SLOW = 60_000


def numbers(page, selector):
    texts = page.locator(selector).all_inner_texts()
    return [float(text.replace("−", "-").rstrip("%")) for text in texts if text]


def tiles(page, within="main"):
    links = page.locator(f"{within} .tile").evaluate_all("all => all.map(a => a.pathname)")
    return [int(link.rsplit("/")[-1]) for link in links]


def settled(page, action):
    """Do something that redraws the page, and wait until it has."""
    action()
    expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")


def longest(run):
    index = max(range(len(run.explanations)), key=lambda i: len(run.explanations[i]["concepts"]))
    return index, run.explanations[index], run.code(run.explanations[index])


def refit(page, ban=None):
    if ban is not None:
        page.fill("[name=exclude]", ban)
    page.get_by_role("button", name="Refit").click()
    expect(page.locator("#refit .primary")).to_be_enabled(timeout=SLOW)


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")
