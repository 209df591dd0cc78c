"""The dashboard in a real browser. Every request goes to a server that the test starts."""

import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from durable.helpers import Clock, serving

import hedgerow as hr
from hedgerow.store import schema
from hedgerow.store.database import Database

browsers = pytest.importorskip("playwright.sync_api")
expect = browsers.expect
expect.set_options(timeout=60_000)

EXPERTS = ["old", "new", "coin"]
MARKUP = "<b id=x>\"'&amp; {{ 7*7 }} #?%"
TOKEN = "sixteen-characters-or-more"


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("Chromium is not on the PATH")
    with browsers.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """It fails the test on a script's error, or anything that the page's own policy had to block."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def server(tmp_path, clock):
    with serving(tmp_path / "store.db", clock=clock) as server:
        yield server


def create(server, name="routing", actions=2, experts=EXPERTS, token=None, **settings):
    return hr.Client(server.url, name, token=token, timeout=300).create(actions, experts, seed=1, **settings)


def feed(bandit, clock, batches=10, outcome=lambda right: {"rewards": right}):
    """The experts are right 60%, 90% and 50% of the time. The share of right decisions."""
    random, actions, rights = np.random.default_rng(0), np.array(bandit.actions, object), []
    for _ in range(batches):
        truth = random.integers(2, size=200)
        advice = np.where(random.random((200, 3)) < [0.6, 0.9, 0.5], truth[:, None], 1 - truth[:, None])
        decisions = bandit.choose_many(actions[advice].tolist())
        rights.append((decisions.actions == actions[truth]).astype(float))
        bandit.update_many(decisions.ids, **outcome(rights[-1]))
        clock.now += 60
    return np.mean(rights)


def test_the_page_fills_in_by_itself_and_agrees_with_the_api(server, page, clock):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    policy = page.goto(server.url).headers["content-security-policy"]
    expect(page.locator("h1")).to_have_text("No bandits yet")
    expect(page.locator("pre")).to_contain_text(server.url)
    bandit = create(server, incumbent="old", explore=0.3)
    expect(page.locator("#verdict")).to_contain_text("waiting for its first decision")
    mean = feed(bandit, clock)
    expect(page.locator("#rewarded")).to_contain_text("2,000")

    expect(page.locator("#verdict .lead")).to_have_text(bandit.verdict().reason)
    assert bandit.verdict().expert == "new"
    for row in bandit.leaderboard().iter_rows(named=True):
        line = page.locator("#leaderboard tbody tr", has=page.get_by_role("link", name=row["expert"]))
        expect(line.locator(".value")).to_have_text("{value:.3f}{lower:.3f} to {upper:.3f}".format_map(row))
    expect(page.locator("#leaderboard tbody tr").first).to_contain_text("best")
    expect(page.locator("#earnings p")).to_contain_text(f"mean reward of {mean:.3f}")
    expect(page.locator("#earnings p")).to_contain_text("has done better")
    expect(page.locator("#expert-traffic li").first).to_contain_text("new")
    expect(page.locator("#action-traffic .band")).to_have_count(2)
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    assert set(requested) == {f"{server.url}/"}


def test_names_stay_text_and_long_ones_fit_a_phone(server, page, clock):
    create(server, "plain")
    feed(create(server, MARKUP, [MARKUP, "b" * 250], ["a" * 250, MARKUP, 1.5], explore=0.3), clock)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(server.url)
    page.get_by_role("heading", name=MARKUP).click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    page.locator("#leaderboard").get_by_role("link", name=MARKUP).click()
    expect(page.locator("#leaderboard tbody tr").first).to_contain_text("incumbent")
    expect(page.locator("#verdict .lead")).to_contain_text(MARKUP)
    assert page.locator("#x").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_losses_are_shown_in_their_own_units(server, page, clock):
    bandit = create(server, bounds=(100, 300), incumbent="old", explore=0.3)
    mean = feed(bandit, clock, outcome=lambda right: {"losses": 300 - 200 * right})
    page.goto(server.url)
    expect(page.locator("#earnings p")).to_contain_text(f"mean loss of {300 - 200 * mean:.0f},")
    expect(page.locator("#earnings p")).to_contain_text("has done better")
    expect(page.locator("#leaderboard tbody a")).to_have_text(["new", "old", "coin"])


def test_reporting_only_successes_does_not_look_like_perfection(server, page):
    bandit = create(server, experts=None)
    ids = bandit.choose_many(100).ids
    page.goto(server.url)
    expect(page.locator("#earnings")).to_contain_text("No decision has an outcome yet")
    bandit.update_many(ids[:10], [1] * 10)
    bandit.update(ids[0], 0)
    expect(page.locator("#earnings p")).to_contain_text("If nothing more arrives, the mean will be 0.100")
    expect(page.locator(".facts dd").nth(1)).to_have_text("0.100")
    expect(page.locator("#health .worrying dt")).to_have_text(["Conflicting"])
    expect(page.locator("#expert-traffic")).to_have_count(0)


def test_many_bandits_are_paged_and_searched(server, page):
    for number in range(14):
        create(server, f"test {number:02}")
    page.goto(server.url)
    expect(page.locator(".card")).to_have_count(12)
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".card h2")).to_have_text(["test 12", "test 13"])
    page.get_by_role("searchbox").fill("T 07")
    page.keyboard.press("Enter")
    expect(page.locator(".card h2")).to_have_text(["test 07"])
    assert page.goto(f"{server.url}/?bandit=absent").status == 404
    expect(page.locator(".caution")).to_contain_text("no bandit named 'absent'")


def test_a_refresh_keeps_what_was_opened_and_a_lost_server_is_shown(server, page):
    bandit = create(server, experts=150)
    bandit.choose([0] * 150)
    page.goto(server.url)
    page.locator("summary").click()
    bandit.choose([None] * 150)
    expect(page.locator("#pending dd").first).to_have_text("2")
    expect(page.get_by_text("the other 50")).to_be_visible()
    server.should_exit = True
    expect(page.locator("#pulse")).to_contain_text("Out of date")
    expect(page.locator("h1")).to_have_text("routing")


def test_a_damaged_bandit_hides_no_other(tmp_path, page):
    for name in "damaged", "sound":
        hr.Bandit(2, EXPERTS, store=tmp_path / "store.db", name=name)
    with Database(tmp_path / "store.db").writing() as connection:
        connection.execute(schema.snapshots.delete().where(schema.snapshots.c.bandit == 1))
    with serving(tmp_path / "store.db") as server:
        page.goto(server.url)
        expect(page.locator(".card .pill")).to_have_text(["Unavailable", "No traffic yet"])


def test_with_a_token_the_browser_logs_in_and_stays_live(tmp_path, browser):
    with serving(tmp_path / "store.db", token=TOKEN) as server:
        bandit = create(server, token=TOKEN)
        with browser.new_context() as stranger:
            assert stranger.request.get(server.url).status == 401
        with browser.new_context(http_credentials={"username": "", "password": TOKEN}) as owner:
            (page := owner.new_page()).goto(server.url)
            bandit.choose([0, 1, 1])
            expect(page.locator("#pending dd").first).to_have_text("1")
            assert TOKEN not in page.content()


def test_the_live_demo_has_traffic_and_leaves_nothing_behind(tmp_path, page):
    command = [sys.executable, "-m", "hedgerow", "demo", "--live", "--json"]
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}, "text": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as demo:
        try:
            page.goto(json.loads(demo.stdout.readline())["url"])
            expect(page.locator("#leaderboard tbody tr")).to_have_count(24)
        finally:
            demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.communicate()[1]
    assert not list(tmp_path.iterdir())
