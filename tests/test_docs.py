import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_local_link_leads_to_a_file():
    links = [
        page.parent / target
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
        for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 20
    assert [link for link in links if not link.exists()] == []
