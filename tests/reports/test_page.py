"""The timeline page in headless Chromium. With SCREENSHOTS set to a folder, each test leaves its picture there."""

import os
import re
import shutil
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)


@pytest.fixture
def show(browser, run, tmp_path, request):
    page = browser.new_page(viewport={"width": 1366, "height": 650})
    faults, requests = [], []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda asked: requests.append(asked.url))

    def show(*words, code):
        page.terminal = run(*words, "--timeline=page.html", code=code)
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield show
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{request.node.name}.png")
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


def test_a_click_leads_to_either_access_of_a_race_and_to_its_caller(show):
    page = show("check", "memory/colliding_layouts.cpp", "--platform=a2", "-DHANDSHAKE_AT=2048", code=1)
    accesses = [("writes", "*reinterpret_cast<volatile", "HANDSHAKE_AT"), ("reads", "Ints(from)[i]", "CopyLines(y")]
    # Both ranks have the race, and the finding names one.
    (place,) = set(re.findall(r"bytes 2048\.\.2052 of rank [01]'s window", page.locator(".finding").first.inner_text()))
    for deed, helper, caller in accesses:
        page.locator(".finding .row", has_text=f"{deed} them").click()
        assert f"{deed} {place}" in page.inner_text("#selection")
        expect(page.locator(".span.selected.marked")).to_be_in_viewport(ratio=0.9)
        assert helper in page.inner_text(".line.selected")
        page.locator("#frames .row").last.click()
        assert page.inner_text("#file") == "memory/colliding_layouts.cpp" and caller in page.inner_text(
            ".line.selected"
        )

    assert page.evaluate("spans.length") < 200, "a loop that copies to a peer is a few steps, not one for each word"
    page.locator(".span.transfer.marked").last.click()
    assert "writes bytes" in page.inner_text("#selection")


def test_a_core_unfolds_into_its_pipes_and_its_writes_to_a_peer_communicate(show):
    page = show("check", "operators/row_exchange.cpp", "--operator=operators/row_exchange", "--platform=a3", code=0)
    assert float(re.search(r"communication ([\d.]+)", page.inner_text("#overlap"))[1]) > 0
    assert page.locator(".span.round").count() == page.locator("text.pipe").count() == 0

    page.locator(".unfolds").first.click()
    assert page.locator("text.pipe").all_text_contents() == ["S", "MTE2", "V", "MTE3"]
    row, write = page.locator("text.pipe").last.bounding_box(), page.locator(".span.transfer").first.bounding_box()
    assert write["y"] < row["y"] + row["height"] / 2 < write["y"] + write["height"]
    page.locator(".unfolds").first.click()
    assert page.locator("text.pipe").count() == 0


def test_chart_finding_and_source_share_a_laptops_window(show):
    page = show("check", "sum.cpp", "--ranks=8", "--blocks=4", "-DNO_BARRIER", code=1)
    for part in (".span.selected", ".finding h2", ".remark >> nth=-1"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.9)
    expect(page.locator(".line.selected")).to_be_in_viewport(ratio=0.5)
    assert page.evaluate("document.documentElement.scrollHeight") == 650

    assert "950, 8 ranks, 4 blocks, -DNO_BARRIER" in page.inner_text("#facts")
    made = datetime.strptime(page.inner_text("#made").split(" UTC")[0], "%Y-%m-%d %H:%M").replace(tzinfo=timezone.utc)
    assert abs(datetime.now(timezone.utc) - made) < timedelta(hours=1)


def test_64_ranks_that_do_not_fold(show):
    page = show("check", "uneven.cpp", "--ranks=64", code=0)
    assert page.locator("#jump option").count() == 1 + 64
    assert page.locator(".arrow").count() == 0

    page.select_option("#jump", "rank 41")
    expect(page.locator(".group", has_text="rank 41")).to_be_in_viewport()
    page.evaluate("document.getElementById('scroller').scrollTop += 50")
    expect(page.locator(".group", has_text="rank 41")).not_to_be_in_viewport()
    expect(page.locator("#heading")).to_have_text("rank 41")
    expect(page.locator("#heading")).to_be_in_viewport(ratio=1)

    page.fill("#filter", "Ranks 7, 20-21 aiv1 server")
    assert page.locator(".group").all_text_contents() == ["rank 7", "rank 20", "rank 21"]
    assert page.locator("text.lane").count() == 6
    page.locator(".span.round").first.click()
    assert page.locator(".arrow").count() == page.locator(".arrow.selected").count() > 0

    page.fill("#filter", "99")
    assert page.inner_text("#heading") == "No lane passes the filter."
    page.locator("#selection .link", has_text="Commit").first.click()
    assert page.input_value("#filter") == "" and "hccl.Commit(handle)" in page.inner_text(".line.selected")
    expect(page.locator(".span.selected")).to_be_in_viewport()


def test_a_page_that_is_cut_off_says_so(show):
    page = show("check", "uneven.cpp", "--blocks=1", "-DBARRIERS=51000", code=0)
    assert "The page is cut off at" in page.inner_text("#explanations")


def test_the_reason_for_no_verdict_is_stated(show):
    page = show("check", "assuming.cpp", "--deny=assumptions", code=3)
    assert page.inner_text("#verdict") == "inconclusive"
    assert "assumptions are denied" in page.inner_text("#explanations")
    assert "*flag != 0" in page.inner_text(".line.selected")


def test_an_assumption_stands_in_the_headline(show):
    assert "under an assumption at assuming.cpp:" in show("check", "assuming.cpp", code=0).inner_text("#headline")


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

    shown = "\n".join([page.inner_text("body"), *page.locator("#chart text").all_text_contents()])
    predictions = page.terminal.split("not measured:")[1].split("int8")[0]
    times = re.findall(r"\d+ µs", predictions)
    assert len(times) == 7 and all(time in shown for time in times)
    assert re.search("in tiles +(.*)", predictions)[1] in page.inner_text("#overlap")
    ends = [page.locator(f".span.{kind}").last.bounding_box() for kind in ("round", "serial")]
    assert ends[0]["x"] + ends[0]["width"] < ends[1]["x"] + ends[1]["width"]
