import json

import pytest

from predmarket.sandbox import Sandbox, World


@pytest.mark.parametrize("deployment", ["fresh"], indirect=True)
def test_the_check_needs_no_database_and_prints_only_its_document(deployment, tmp_path):
    with Sandbox(World().populate(), moving=True) as sandbox:
        settings = sandbox.settings() | {"TMPDIR": str(tmp_path), "DEFAULT_MODE": "live"}
        passed = deployment.run("venues", "check", "--json", **settings)
        sandbox.faults.set("kalshi", "down")
        failed = deployment.run("venues", "check", **settings, POLYMARKET_USE="off")
    assert (passed.returncode, json.loads(passed.stdout)["ok"]) == (0, True)
    assert "the default mode is always paper" in passed.stderr
    assert (failed.returncode, "HTTP 503" in failed.stdout, str(tmp_path) in failed.stdout) == (1, True, True)
    assert not any(path.stat().st_size for path in (tmp_path / "home").glob("*.sqlite3*"))
