"""The reports and the lessons, as a person sees them in a real browser."""

import base64
import csv
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest

import privgame as pg

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on the PATH")

PHONE, LAPTOP = {"width": 390, "height": 760}, {"width": 1280, "height": 720}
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
    assert page.evaluate("[...document.images].map(each => each.naturalWidth > 0)") == [True] * 3

    assert page.locator("#overview a").all_inner_texts() == [USER, "bo"]
    first, second = page.locator("section").all()
    assert (
        f"Release nothing for 9% of the time, in {PLACE}" in first.locator(".advice").inner_text()
    )
    assert f"value is {done.json['users'][0]['value']:.4f}" in first.inner_text()
    assert first.locator(".gains .good").count() == 3
    assert "Proved optimal" in first.locator(".certainty").inner_text()
    assert "Release everything everywhere" in second.inner_text()
    assert OTHER in first.locator(".releases").inner_text()

    assert "From trace.csv" in page.inner_text("main")
    assert f"55 visits, where a visit is one step of the trace, with 5 to {PLACE}" in (
        first.locator(".evidence").inner_text()
    )
    second.get_by_role("link", name="Back to all users").last.click()
    playwright.expect(page.locator("#overview")).to_be_in_viewport()

    prices, chain, _ = map(text_in, page.locator("img").all())
    assert all(name in prices for name in (PLACE, "_wifi"))
    assert all(name in chain for name in (PLACE, OTHER))


def smallest_label(image):
    """In pixels on the screen."""
    picture = base64.b64decode(image.get_attribute("src").partition(",")[2]).decode()
    sizes = re.findall(r'<text style="[^"]*?font(?:-size)?:[^;"]*?([\d.]+)px', picture)
    width = float(ElementTree.fromstring(picture).get("viewBox").split()[2])
    return min(map(float, sizes)) * image.bounding_box()["width"] / width


def test_on_a_phone_a_context_stays_beside_its_release(browser, tmp_path):
    names = [f"a rather long building name, number {each}" for each in range(40)]
    chain = pg.Chain.fit([names[each * each % 41 % 40] for each in range(200)] + names)
    weights = {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}
    pg.write_report(pg.solve(pg.Game(chain, names[:1], weights)), tmp_path / "report.html")
    page = browser.new_page(viewport=PHONE)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert min(map(smallest_label, page.locator("img").all())) >= 10

    row = page.locator(".releases tbody tr").last
    row.locator("th").scroll_into_view_if_needed()
    assert row.locator(".release").count() == 3
    for cell in row.locator("th, .release").all():
        playwright.expect(cell).to_be_in_viewport(ratio=0.98)
    row.locator(".why").scroll_into_view_if_needed()
    playwright.expect(row.locator("th")).to_be_in_viewport(ratio=0.98)


def wait_for_listener(port):
    """marimo prints its address before it listens there."""
    for _ in range(600):
        try:
            return socket.create_connection(("localhost", port)).close()
        except ConnectionRefusedError:
            time.sleep(0.1)
    pytest.fail(f"Nothing listens on port {port}.")


def wait_for_saved(path, text):
    """marimo saves by itself, a moment after an edit."""
    for _ in range(300):
        if text in path.read_text(encoding="utf-8"):
            return
        time.sleep(0.1)
    pytest.fail(f"{text} was not saved.")


@contextmanager
def lesson(browser, folder, *arguments):
    pytest.importorskip("marimo")
    command = [Path(sys.executable).with_name("privgame"), "lessons", *arguments, "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            announced = next(line for line in server.stdout if "URL" in line)
            address = re.search(r"http://localhost:(\d+)\S*", announced)
            wait_for_listener(int(address[1]))
            with browser.new_page(viewport=LAPTOP) as page:
                page.set_default_timeout(120_000)
                page.goto(address[0])
                yield page
        finally:
            server.terminate()
            server.communicate()


def test_each_slider_moves_the_picture_beside_it(browser, tmp_path):
    with lesson(browser, tmp_path, "1", "--present") as page:
        page.get_by_text("Not answered yet").nth(2).wait_for()
        assert page.locator(".katex-error").count() == 0
        assert page.locator(".panel").get_by_role("slider").count() == 7
        for panel in page.locator(".panel").all():
            picture = panel.locator("img")
            for screen in (PHONE, LAPTOP):
                page.set_viewport_size(screen)
                assert panel.bounding_box()["height"] < screen["height"]
            for slider in panel.get_by_role("slider").all()[::-1]:
                before = picture.get_attribute("src")
                slider.press("ArrowLeft")
                playwright.expect(picture).not_to_have_attribute("src", before, timeout=60_000)
        slider.press("Home")
        page.get_by_text("with a leak of 0.000").wait_for()
        assert "leak 0.000" in text_in(picture)


@pytest.fixture
def lasting_folder():
    """marimo never saves a notebook under /tmp by itself, so tmp_path will not do."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


def test_a_reopened_lesson_runs_and_keeps_its_answers(browser, lasting_folder):
    folder = lasting_folder / "my course"
    with lesson(browser, lasting_folder, "6", "--folder", folder.name) as page:
        page.get_by_text("Not answered yet").nth(1).scroll_into_view_if_needed()
        page.locator(".cm-line", has_text="my_risk = ...").click()
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.insert_text("my_risk = 0.12")
        page.keyboard.press("ControlOrMeta+Enter")
        page.get_by_text("Right.").wait_for()
        wait_for_saved(folder / "6_active_release.py", "my_risk = 0.12")
    with lesson(browser, lasting_folder, "6", "--folder", folder.name) as page:
        page.get_by_text("Right.").wait_for()
        page.get_by_text("the utility is 0.8521").wait_for()
        # At the lowest limit one bit of the pulse ends it, and is right for (0.6 + 0.95) / 2.
        page.get_by_role("slider").first.press("Home")
        page.get_by_text("the utility is 0.7750").wait_for()
