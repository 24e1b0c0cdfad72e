"""The manual's pages can be found, its links lead somewhere, and its sample recipe is valid."""

import re
from pathlib import Path

from tacwright.learning.iteration.recipe import IterateRecipe
from tacwright.learning.recipe_file import read_recipe

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def prose(page):
    text = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    return re.sub(r"^    .*", "", text, flags=re.MULTILINE)


def links(page):
    return re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([^)\s]+))?\)", prose(page))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_index_lists_every_page():
    listed = {name for name, _ in links(DOCS / "README.md")}
    assert {page.name for page in DOCS.glob("*.md")} - listed == {"README.md"}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for name, anchor in links(page):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_sample_recipe_is_valid(tmp_path):
    text = (DOCS / "recipes.md").read_text("utf-8")
    (tmp_path / "r.toml").write_text(re.findall(r"```toml\n(.*?)```", text, re.DOTALL)[0])
    recipe = read_recipe(tmp_path / "r.toml", IterateRecipe, [])
    assert (recipe.rounds, recipe.test.take, recipe.search.width) == (3, 50, 8)
