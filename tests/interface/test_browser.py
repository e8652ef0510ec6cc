"""The report and a lesson, as a person sees them in a real browser."""

import base64
import csv
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on the PATH")

PLACE, OTHER, USER = "<b>R&D</b> $5 ^_ $", "_hidden 図書館", "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


def text_in(image):
    picture = base64.b64decode(image.get_attribute("src").partition(",")[2])
    texts = ElementTree.fromstring(picture).iter("{http://www.w3.org/2000/svg}text")
    return " ".join(each.text for each in texts)


def test_the_report(browser, cli, tmp_path):
    days = {USER: ["home"] * 6 + [OTHER] * 4 + [PLACE], "bo": ["home", "work"]}
    with (tmp_path / "trace.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(user, place) for user, day in days.items() for place in day * 5]
        csv.writer(file).writerows([("user", "context"), *rows])
    flags = ["--sensitive", PLACE, "--weights", f"{PLACE}=.6,_wifi=.4", "--power", 1, "--json"]
    done = cli("solve", "trace.csv", *flags, "--report", "report.html")
    assert "Glyph" not in done.stderr

    page, requests, complaints = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    address = (tmp_path / "report.html").as_uri()
    page.goto(address)
    assert [each for each in requests if not each.startswith("data:")] == [address]
    assert complaints == []
    assert page.locator("b, script").count() == 0
    assert page.evaluate("[...document.images].map(each => each.naturalWidth > 0)") == [True] * 5

    assert page.locator("#overview a").all_inner_texts() == [USER, "bo"]
    first, second = page.locator("section").all()
    assert f"Release nothing in {PLACE}" in first.locator(".advice").inner_text()
    assert f"value is {done.json['users'][0]['value']:.4f}" in first.inner_text()
    assert first.locator(".gains .good").count() == 3
    assert "Proved optimal" in first.locator(".certainty").inner_text()
    assert "Release everything everywhere" in second.inner_text()
    first.locator("summary").click()
    assert OTHER in first.locator(".releases").inner_text()

    prices, heat_map, chain, *_ = map(text_in, page.locator("img").all())
    assert all(name in prices for name in (PLACE, "_wifi"))
    assert all(name in plot for name in (PLACE, OTHER) for plot in (heat_map, chain))


def wait_for_listener(port):
    """marimo prints its address before it listens there."""
    for _ in range(600):
        try:
            return socket.create_connection(("localhost", port)).close()
        except ConnectionRefusedError:
            time.sleep(0.1)
    pytest.fail(f"Nothing listens on port {port}.")


def test_a_slider_drives_the_solver(browser, tmp_path):
    pytest.importorskip("marimo")
    command = [Path(sys.executable).with_name("privgame"), "lessons", "1", "--present"]
    with subprocess.Popen(
        [*command, "--no-browser"], cwd=tmp_path, stdout=subprocess.PIPE, encoding="utf-8"
    ) as server:
        try:
            announced = next(line for line in server.stdout if "URL" in line)
            page = browser.new_page()
            page.set_default_timeout(120_000)
            address = re.search(r"http://localhost:(\d+)", announced)
            wait_for_listener(int(address[1]))
            page.goto(address[0])
            page.get_by_text("The best release earns 0.4810").wait_for()
            page.get_by_role("slider").first.press("End")
            page.get_by_text("The best release earns 0.0009").wait_for()
            assert page.get_by_text("Not answered yet").count() == 2
            assert page.locator(".katex-error").count() == 0
        finally:
            server.kill()
