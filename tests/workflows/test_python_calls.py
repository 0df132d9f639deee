"""The functions take what a researcher would type, and pass over no option."""

import pytest
from evaluation_builders import QUICK, manifest, patch_rows

from napari_endoscc import EndosccError, evaluate, import_sources, load_examples, qc, train


@pytest.fixture
def data(tmp_path):
    return str(manifest(tmp_path / "manifest.csv", patch_rows(tmp_path / "data")))


def test_one_source_or_method_needs_no_list(data, tmp_path):
    assert import_sources(str(tmp_path / "s.endoscc"), data).labels == len(load_examples(data))
    results = evaluate(data, tmp_path / "out", methods=QUICK, split=2).metrics["results"]
    assert [result["method"] for result in results] == [QUICK]


def test_options_apply_to_examples_that_are_already_loaded(data, tmp_path):
    examples = load_examples(data)
    other = "cle" if examples.modality == "nbi" else "nbi"
    card = train(examples, method=QUICK, positive="fine", modality=other).card
    assert (card.positive, card.modality) == ("fine", other)
    with pytest.raises(EndosccError, match="has no class “absent”"):
        evaluate(examples, tmp_path / "out", methods=[QUICK], positive="absent")


def test_an_unknown_modality_is_refused(data, tmp_path):
    study = tmp_path / "s.endoscc"
    for function, arguments in [
        (train, [data]),
        (qc, [data, tmp_path]),
        (import_sources, [study, data]),
    ]:
        with pytest.raises(EndosccError, match="Unknown modality 'NBI'"):
            function(*arguments, modality="NBI")
    assert not study.exists()
