"""The timeline page in headless Chromium. With SCREENSHOTS set to a folder, each test leaves its picture there."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, run, tmp_path, request):
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    faults, requests = [], []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda asked: requests.append(asked.url))

    def show(*words, code):
        run(*words, "--timeline=page.html", code=code)
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield show
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{request.node.name}.png", full_page=True)
    page.close()
    assert not faults
    assert len(requests) == 1, "the page needs nothing but itself"


def test_two_ranks(show):
    page = show("check", "sum.cpp", "--blocks=4", code=0)
    assert page.inner_text("#verdict") == "pass"
    assert page.locator(".group").all_text_contents() == ["rank 0", "rank 1"]
    assert page.locator(".span.round").count() == 8
    assert page.locator(".arrow").count() >= 16
    page.locator(".span.wait").first.click()
    assert "hccl.Wait(handle)" in page.inner_text(".line.selected")

    width = page.locator(".span.selected").bounding_box()["width"]
    page.click("#zoom-in")
    assert page.locator(".span.selected").bounding_box()["width"] > 1.5 * width
    page.click("#zoom-fit")


def test_a_hang_on_64_ranks(show):
    page = show("check", "sum.cpp", "--ranks=64", "--blocks=32", "-DNO_BARRIER", code=1)
    assert "error[early-finalize]" in page.inner_text(".finding")
    assert page.locator(".lane:not(span)").count() <= 20
    assert page.locator(".span.blocked").count() > 0
    steps = page.locator("#steps .row")
    assert "never finishes" in steps.last.inner_text()
    steps.filter(has_text="Finalize").last.click()
    assert "hccl.Finalize()" in page.inner_text(".line.selected")


def test_the_users_text_stays_text(show, tmp_path):
    markup = "</script><i id=planted>x</i><!--"
    name = "<i id=planted>&amp;.cpp"
    (tmp_path / name).write_text(f"// {markup}\n" + (tmp_path / "sum.cpp").read_text())
    page = show("check", name, f'-DSAY="{markup}"', code=1)
    assert page.locator("#planted").count() == 0
    assert page.title() == name
    assert markup in page.inner_text(".finding")
    assert page.locator(".line").first.inner_text() == f"// {markup}"


def test_a_plan(show):
    page = show("plan", "--m=4096", "--k=3072", "--n=8192", "--ranks=8", "--platform=a2", "--plan=512,4x896", code=0)
    assert "not measured" in page.inner_text("#facts")
    assert [page.locator(f".span.{kind}").count() for kind in ("compute", "round")] == [5, 5]
