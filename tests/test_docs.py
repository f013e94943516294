"""The manual names all that the code offers, its links lead somewhere, and its examples load."""

import dataclasses
import re
import ssl
from pathlib import Path

import pytest
import yaml

from ebwatch import model
from ebwatch.cli.arguments import COMMANDS, make_parser
from ebwatch.config import load, schema
from ebwatch.system.capabilities import capabilities
from ebwatch.themes import load_theme

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def words_in_code(text):
    return {word for span in re.findall(r"`([^`\n]+)`", text) for word in re.findall(r"[\w-]+", span)}


def row_names(name):
    """What the first column of the page's tables names."""
    return words_in_code("\n".join(re.findall(r"^\|([^|]*)\|", prose(ROOT / "docs" / name), re.MULTILINE)))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def field_names(kind):
    return {field.name for field in dataclasses.fields(kind)}


def test_every_command_and_setting_has_a_row():
    assert {*COMMANDS, *schema.SETTINGS, *schema.ALIASES} - row_names("reference.md") == set()


def test_the_reference_names_every_option_and_no_other():
    options = {flag for name in COMMANDS for action in make_parser(name)._actions for flag in action.option_strings}
    named = {word for word in words_in_code(prose(ROOT / "docs/reference.md")) if re.match(r"--\w", word)}
    assert named == options - {"-h"}


def test_every_field_of_a_build_has_a_row():
    assert field_names(model.Build) - row_names("json.md") == set()


def test_every_object_inside_a_build_is_spelled_out():
    forms = [set(form.split(", ")) for form in re.findall(r"\{([\w, ]+)\}", prose(ROOT / "docs/json.md"))]
    kinds = {kind for kind in vars(model).values() if dataclasses.is_dataclass(kind)}
    inner = kinds - {model.Build, model.Snapshot, model.Event, model.PackageEvent, model.StallEvent}
    assert [kind.__name__ for kind in inner if field_names(kind) not in forms] == []


def test_every_line_of_doctor_has_a_row():
    assert {source.name for source in capabilities(read_memory=True)} - row_names("sources.md") == set()


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name}) |" not in prose(PAGES[0])] == []


@each_page
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


@each_page
def test_yaml_examples_load(page, tmp_path, monkeypatch):
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda self, path: None)  # the site's own file
    path = tmp_path / "example.yaml"
    for language, text in FENCE.findall(page.read_text(encoding="utf-8")):
        if language != "yaml":
            continue
        path.write_text(text, encoding="utf-8")
        keys = yaml.safe_load(text)
        if "colors" in keys:
            load_theme(str(path))
        elif "groups" not in keys:  # those are Prometheus's rules
            variables = dict.fromkeys(re.findall(r"url_env: (\w+)", text), "http://127.0.0.1/hook")
            assert load.load_config({"config": str(path)}, variables) != load.Config()
