"""Writes the synthetic studies and models of a new format version, and what they must give.

Run `python tests/write_stored_fixtures.py tests/stored/format-N` once for each version. The folders
of earlier versions stand for users' files, so they are never written again.
"""

import json
import lzma
import os
import sys
from pathlib import Path
from unittest.mock import patch

import torch
from stored_contents import predictions_of, study_contents

from napari_endoscc import Box, Study, import_sources, train
from napari_endoscc.features.weights import load_weights
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.samples.writers import write_cle_samples, write_nbi_samples

MODELS = {
    "embedding": ("nbi", "embedding"),
    "texture": ("nbi", "texture"),
    "texture-knn": ("nbi", "texture:features=glcm,classifier=knn"),
    "texture-bayes": ("nbi", "texture:features=stat,classifier=bayes"),
    "texture-forest": ("cle", "texture:classifier=forest"),
    "vessels": ("nbi", "vessels:classifier=lda"),
    "ppf": ("cle", "ppf"),
    "inception-cam": ("cle", "inception-cam"),
}


def synthetic_stem(name, progress):
    """Sparse random weights of ImageNet's shapes: they are our own, and they compress well."""
    weights, generator = {}, torch.Generator().manual_seed(0)
    for key, real in load_weights(name, progress).items():
        if key.endswith("conv.weight"):
            draw = torch.rand(real.shape, generator=generator)
            chance = min(0.5, 8 / real[0].numel())
            signs = (draw < chance).float() - (draw > 1 - chance).float()
            weights[key] = signs / (chance * real[0].numel()) ** 0.5
        else:
            weights[key] = torch.full(real.shape, float(key.endswith(("weight", "var"))))
    return weights


def write_study(folder, kind, manifest):
    """Fill every table: two readers, a verdict, a proposal, an exclusion and an undone edit."""
    with Study.create(folder / f"{kind}.endoscc") as study:
        study.reader = "Reader A"
        import_sources(study, [manifest])
        first, last = study.annotations()[0], study.recordings()[-1]
        other = next(name for name in study.colours() if name != first.label)
        study.reader, study.basis = "Reader B", "histology"
        if first.box:
            study.add_patch(first.recording, 0, first.box.x, first.box.y, other)
            study.settle(study.disagreements(), first.label)
            study.add_proposals([(last.id, 0, Box(60, 60), other)])
        else:
            study.set_excluded([(last.id, 1)])
            study.set_disc([last.id], Disc(79.5, 79.5, 76))
        study.delete([first.id])
        study.undo()
    manifest.unlink()


def main(folder):
    os.environ["ENDOSCC_BF16"] = "0"
    folder.mkdir()
    write_study(
        folder, "nbi", write_nbi_samples(folder / "nbi", patients=2, frames=1, shape=(320, 400))
    )
    write_study(
        folder, "cle", write_cle_samples(folder / "cle", patients=2, frames=3, shape=(160, 160))
    )
    expected = {path.name: study_contents(path) for path in sorted(folder.glob("*.endoscc"))}
    for name, (kind, method) in MODELS.items():
        path = folder / f"{name}.endoscc-model"
        with patch("napari_endoscc.methods.networks.inception.load_weights", synthetic_stem):
            train(folder / f"{kind}.endoscc", path, method=method, licence="Synthetic data only")
        expected[path.name] = predictions_of(path, folder)
        if path.stat().st_size > 2**21:
            path.with_name(f"{path.name}.xz").write_bytes(lzma.compress(path.read_bytes()))
            path.unlink()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
