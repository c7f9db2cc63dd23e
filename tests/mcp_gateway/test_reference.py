import os

from mcp_gateway.reference import reference
from tests.helpers import ROOT


def test_the_reference_is_the_catalogues():
    path = ROOT / "docs/tool-reference.md"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(reference())
    assert path.read_text() == reference()
