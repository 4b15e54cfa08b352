"""The commands that the manual shows."""
import re

from .paths import ROOT

WALKS = ROOT / "docs/start.md"


def shell_blocks(text):
    return re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S)
