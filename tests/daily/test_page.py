"""The HTML report, in Chromium."""

import shutil
from pathlib import Path

import pytest

HOSTILE = "</pre></script><img src=x onerror=alert(1)> {{ 7 * 7 }} é"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page_of(browser, command):
    page, events = browser.new_page(), []
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda each: events.append(each))
    page.on("request", lambda request: request.url.endswith("report.html") or events.append(request.url))

    def opened(*words):
        command("check", *words, "--format", "html", "--output", "report.html")
        page.goto(Path("report.html").resolve().as_uri())
        return page

    yield opened
    page.close()
    assert not events


def texts(page, selector):
    return [" ".join(each.split()) for each in page.locator(selector).all_inner_texts()]


def test_a_hang_is_stepped_through(page_of, root):
    page = page_of(root / "examples/mistakes/spin_lock.cl", "--target", "amd-gcn", "--target", "nvidia-volta")
    assert texts(page, ".matrix td") == ["fail", "pass"]
    assert texts(page, ".state:visible td")[:2] == ["holds lock[0], and is parked", "waits for lock[0]"]
    assert texts(page, ".repeats") == ["line 3 lock[0] is 1 repeats for ever"]
    page.click("text=Next")
    assert texts(page, "output, .source .current th") == ["3", "step 1 of 3"]
    assert texts(page, ".state:visible td") == ["holds lock[0]", "runs", "lock[0] is 1, from lane 0"]
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    assert texts(page, "output, .source .current th") == ["4", "step 3 of 3"]


def test_both_sides_of_a_deadlock_are_shown(page_of, root):
    page = page_of(root / "examples/mistakes/lock_order.cl")
    standings = ["holds locks[0], and waits for locks[1]", "holds locks[1], and waits for locks[0]"]
    assert texts(page, ".state:visible td")[:2] == standings


def test_a_cell_leads_to_the_two_racing_accesses(page_of, root):
    page = page_of(root / "examples/cures/histogram.cl", root / "examples/mistakes/missing_barrier.comp")
    page.locator(".matrix .fail a").first.click()
    assert texts(page, "article:target .races small") == ["line 10", "line 12"]


def test_the_users_text_stays_text(page_of):
    name = '<b>&amp;".cl'
    Path(name).write_text(f"kernel void k(global int *a) {{ *a = get_local_id(0); }} // {HOSTILE}")
    Path("broken.cl").write_text(f"#error {HOSTILE}\nkernel void k() {{}}")
    page = page_of(name, "broken.cl", "--target", "intel")
    assert texts(page, ".matrix tbody th") == [f"{name}: k"]
    assert HOSTILE in texts(page, ".named pre")[0] and HOSTILE in texts(page, ".problem pre")[0]
    assert page.locator("img").count() == 0
