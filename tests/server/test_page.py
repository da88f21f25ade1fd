"""The page at /, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.kafka.waiting import PATIENCE
from tests.server.process import KEY

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    paths = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    path = next(paths, None) or pytest.skip("chromium is not on PATH; see .ci/install-tools")
    # No name resolves, so neither the page nor the browser itself can reach anything else.
    flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def page(browser, server):
    """At a phone's width, with the key typed in and the cursor in the post."""
    page, urls, errors = browser.new_page(viewport={"width": 320, "height": 640}), [], []
    page.set_default_timeout(PATIENCE * 1000)
    page.on("request", lambda request: urls.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server.url)
    expect(page.get_by_role("alert")).to_have_text("This server needs an API key.")
    expect(page.get_by_label("Post")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.type(KEY)
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.close()
    assert errors == []
    assert [url for url in urls if not url.startswith(server.url) or KEY in url] == []


def test_typing_shows_labels_bars_and_words(page):
    page.keyboard.type("😀😀 oh threat=0.9 no")
    expect(page.locator("#words")).to_have_text("😀😀 oh threat=0.9 no")
    expect(page.get_by_role("status")).to_have_text("Offensive English · flagged: threat")
    expect(page.locator("mark")).to_have_text(["threat=0.9"])
    expect(page.get_by_role("meter")).to_have_count(7)
    for name, score, threshold in (("offensive", 0.9, 0.4), ("self-harm", 0.01, 0.5)):
        meter = page.get_by_role("meter", name=name)
        parts = (meter, meter.locator(".fill"), meter.locator(".threshold"))
        track, fill, mark = (part.bounding_box() for part in parts)
        assert fill["width"] / track["width"] == pytest.approx(score, abs=0.01)
        assert (mark["x"] - track["x"]) / track["width"] == pytest.approx(threshold, abs=0.01)


def test_a_post_stays_text(page):
    post = f"<img src=x onerror=alert(1)></p><script>x</script> &amp; OFF=0.9 {'w' * 200}"
    page.get_by_label("Post").fill(post)
    expect(page.locator("#words")).to_have_text(post)
    expect(page.locator("#words *")).to_have_count(1)


def test_right_to_left_text_runs_from_the_right(page):
    page.get_by_label("Post").fill("اسكت يا OFF=0.9")
    expect(page.locator("#words")).to_contain_text("اسكت")
    for name in ("#post", "#words"):
        expect(page.locator(name)).to_have_css("direction", "rtl")


def test_an_unjudged_post_or_an_error_never_looks_harmless(page):
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")  # The first example.
    expect(page.get_by_role("status")).to_contain_text("Not offensive")
    page.get_by_label("Post").fill("foreign=ru")
    expect(page.get_by_role("status")).to_contain_text("Not judged Russian")
    expect(page.get_by_role("meter")).to_have_count(0)
    page.get_by_label("Post").fill("explode")
    expect(page.get_by_role("alert")).to_contain_text("The model failed")
    expect(page.locator("#headline")).to_be_empty()
