"""The check must try every public read that the product makes."""

import ast
import sys
import tomllib

from tests.helpers import ROOT

PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["root_packages"]


def sends(call, readers):
    """Whether it is `http.get`, `http.post`, `pages`, or one of these functions of the same file."""
    called = ast.unparse(call.func).removeprefix("self.")
    return called in readers | {"pages"} or called.endswith(("http.get", "http.post", "_http().get", "_http().post"))


def reading_lines(source):
    """The line of each call that leads to a request, directly or through the file's other functions."""
    functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
    calls = [(owner.name, node) for owner in functions for node in ast.walk(owner) if isinstance(node, ast.Call)]
    readers = set()
    while more := {name for name, call in calls if sends(call, readers)} - readers:
        readers |= more
    return {call.lineno for _, call in calls if sends(call, readers)}


def public_reads():
    # The requests of custody and the brokers are signed, or are about one account.
    others = {"custody", "live", "checks", "checks.py"}
    paths = (path for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
    sources = {path: path.read_text() for path in paths if others.isdisjoint(path.relative_to(ROOT).parts)}
    return {
        (str(path), line)
        for path, source in sources.items()
        if "markets.venues" in source
        for line in reading_lines(source)
    }


def test_a_read_is_found_through_helpers():
    source = "def _one(self, path):\n self.http.get(path)\ndef new(self):\n x = 1\n self._one('new')"
    assert reading_lines(source) == {2, 5}


def test_every_public_read_is_made(markets, check):
    reads, ran, monitoring = public_reads(), set(), sys.monitoring
    tool = next(tool for tool in range(6) if monitoring.get_tool(tool) is None)

    def note(code, line):
        ran.add((code.co_filename, line))
        return monitoring.DISABLE

    monitoring.use_tool_id(tool, "public reads")
    monitoring.register_callback(tool, monitoring.events.LINE, note)
    monitoring.set_events(tool, monitoring.events.LINE)
    try:
        assert check().status == 0
    finally:
        monitoring.set_events(tool, 0)
        monitoring.free_tool_id(tool)
    assert len(reads) > 40
    assert sorted(reads - ran) == [], "the venue's checks must try these"
