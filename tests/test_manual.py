import re
import tomllib

import pytest
import yaml
from django.utils.text import slugify

from core.config import Config
from predmarket.cli.commands import COMMANDS, parse
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def first_column(page):
    return " ".join(re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs" / page).read_text()))


def test_the_settings_page_lists_every_setting_and_no_other():
    listed = set(re.findall(r"`(\w+)`", first_column("settings.md")))
    assert listed == {*map(str.upper, Config.model_fields), "FORWARDED_ALLOW_IPS"}


def test_the_commands_page_lists_every_command_and_no_other():
    assert set(re.findall(r"`([a-z]+)", first_column("commands.md"))) == {*COMMANDS, "migrate"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            assert anchor in map(slugify, re.findall(r"(?m)^#+ (.*)", target.read_text())), f"{file}#{anchor}"


def test_compose_runs_real_commands_with_real_settings():
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"].values()
    ours = [service for service in services if "build" in service]
    commands = {parse(service["command"][1:]).command for service in ours}
    assert commands == {"serve", "worker", "beat", "streams"}
    for service in ours:
        assert set(service["environment"]) <= {*map(str.upper, Config.model_fields), "FORWARDED_ALLOW_IPS"}


def test_the_image_is_built_from_all_that_the_wheel_needs():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    admitted = re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text())
    assert {*wheel["packages"], *wheel["force-include"]} <= set(admitted)
