"""What users see of a deployment. The release and today's code both run this, in the same order."""

import csv
import json
import re
import time
from base64 import b32decode
from contextlib import contextmanager
from datetime import timedelta

import httpx
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from tests.upgrade.world import STARTED_AT, VENUES, market_id

PASSWORD, SECOND_FACTOR = "correct horse battery", "JBSWY3DPEHPK3PXP" * 2
TEAM_ROUTES = ("billing", "billing/credits", "usage", "usage/summary", "agents", "limits", "orders", "positions")
TEAM_ROUTES += ("scorecards", "grants", "halts", "alerts", "audit")
# The release stored the venues' bars for these hours, beside its own record of the books.
HISTORY = {"from_ts": STARTED_AT.isoformat(), "to_ts": (STARTED_AT + timedelta(hours=2)).isoformat()}
AGENT_ROUTES = ("keys", "limits", "equity?mode=paper", "equity?mode=live", "scorecard")


def read_views(installation, cast):
    """By name. Calls that are charged or logged come last, so that they do not show in the rest."""
    views = {"audit export": [json.loads(line) for line in installation.run("audit", "export").splitlines()]}
    for slug, team in cast["teams"].items():
        with signed_in(installation, team["owner"]) as browser:
            for export in ("audit/export.csv", "billing/usage.csv"):
                text = browser.get(f"/t/{slug}/{export}").raise_for_status().text
                views[f"{slug}: {export}"] = list(csv.DictReader(text.splitlines(keepends=True)))
            page = browser.get(f"/t/{slug}/team/").raise_for_status().text
            views[f"{slug}: people"] = sorted(set(re.findall(r"[a-z]+@example\.com", page)))
        for route in TEAM_ROUTES:
            views[f"{slug}: {route}"] = whole(installation, team["token"], route)
        for name, agent in team["agents"].items():
            for route in AGENT_ROUTES:
                views[f"{slug}/{name}: {route}"] = whole(installation, team["token"], f"agents/{agent['id']}/{route}")

    for slug, team in cast["teams"].items():
        for name, agent in team["agents"].items():
            for tool in agent["tools"]:
                views[f"{slug}/{name}: {tool}"] = installation.tool(agent["key"], tool)
    for name, key in cast["other_keys"].items():
        views[f"{name}: limits"] = installation.rest(key, "limits")

    key = cast["teams"]["acme"]["agents"]["trader"]["key"]
    for venue in VENUES:
        market = market_id(venue, "zeppelins")
        views[f"{venue}: history"] = installation.tool(key, "get_market_history", market_id=market, **HISTORY)["points"]
    for name in ("recession", "bridge", "comet"):
        views[f"{name}: match"] = installation.tool(key, "compare_across_venues", event=market_id("polymarket", name))
    found = installation.tool(key, "search_markets", query="zeppelins")["markets"]
    views["search"] = sorted([row["venue"], row["market_id"], row["title"]] for row in found)
    views["opportunities' history"] = whole(installation, key, "opportunities/history")
    return views


def whole(installation, key, route):
    """A route's reply, or all the rows of one that is paged."""
    reply = installation.rest(key, route)
    assert "error" not in reply, (route, reply)
    if "results" not in reply:
        return reply
    return reply["results"] + (
        whole(installation, key, reply["next"].partition("/api/v1/")[2]) if reply["next"] else []
    )


@contextmanager
def signed_in(installation, email):
    """A browser that has given the person's password, and their second factor if they have one."""
    with httpx.Client(base_url=installation.url, trust_env=False, follow_redirects=True, timeout=120) as browser:
        page = submit(browser, browser.get("/accounts/login/"), login=email, password=PASSWORD)
        if "2fa" in page.url.path:
            page = submit(browser, page, code=second_factor_code())
        assert not page.url.path.startswith("/accounts/"), f"{email} cannot sign in"
        yield browser


def second_factor_code():
    """One that does not lapse while it is on its way."""
    if (left := 30 - time.time() % 30) < 5:
        time.sleep(left)
    return TOTP(b32decode(SECOND_FACTOR), 6, SHA1(), 30).generate(time.time()).decode()


def submit(browser, page, **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]
    return browser.post(page.url, data=fields | {"csrfmiddlewaretoken": token}).raise_for_status()
