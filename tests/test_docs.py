import re
import shlex
import shutil
from pathlib import Path

import pytest

from napari_endoscc import Progress, load_examples, load_model, save_model
from napari_endoscc.cli.main import main
from napari_endoscc.methods import registry

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_the_researchers_guide_runs(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in blocks("researcher.md") + blocks("embedding.md"):
        if language == "python":
            exec(code, names)
            continue
        for program, *arguments in map(shlex.split, code.splitlines()):
            assert (program, main(arguments)) == ("endoscc", 0), arguments
    assert names["per_pixel"].shape == names["frame"].shape[:2]
    assert names["model"].card.patients == 2
    for written in ("comparison/report.html", "quality/frames.csv", "shared-data/patches"):
        assert Path(written).exists()


def test_the_example_of_a_new_method_works(nbi_manifest, tmp_path, monkeypatch):
    names = {"__name__": __name__}
    ((_, code),) = blocks("architecture.md")
    exec(code, names)
    monkeypatch.setattr(registry, "method_class", {"colour": names["METHOD"]}.get)
    examples = load_examples(nbi_manifest)
    model = registry.parse_method("colour:classifier=lda").fit(examples, Progress())
    save_model(model, tmp_path / "model")
    scores = load_model(tmp_path / "model").score_examples(examples, Progress())
    assert (scores.predicted == examples.labels).mean() > 0.6


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
