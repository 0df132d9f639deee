"""What a reader puts right must stay right in exports, training and prediction."""

import csv
from fractions import Fraction

import numpy as np
import pytest
from media_writers import moving_frames, write_video
from PIL import Image

from napari_endoscc import (
    Progress,
    export,
    import_sources,
    load_examples,
    load_model,
    open_recording,
    predict,
)
from napari_endoscc.methods.feature_cache import FEATURES
from napari_endoscc.methods.registry import parse_method
from napari_endoscc.samples.nbi import nbi_frame


@pytest.fixture(scope="module")
def tissue():
    return nbi_frame(9, 0, shape=(320, 400)).image


def manifest_for(file, box=("", "", "")):
    path = file.with_name(f"{file.name}.csv")
    path.write_text(f"path,label,frame,x,y,size\n{file.name},healthy,0,{','.join(map(str, box))}")
    return path


def exported_patch(file, *box):
    study, out = file.with_name(f"{file.name}.endoscc"), file.with_name(f"{file.name} export")
    import_sources(study, [manifest_for(file, box)])
    export(study, out)
    (patch,) = (out / "healthy").iterdir()
    with Image.open(patch) as image:
        return np.array(image)


def probabilities(model, file):
    with predict(model, file, file.parent / "out").table.open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    return [[float(cell) for name, cell in row.items() if name[:2] == "p_"] for row in rows]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_clip_exports_upright(tmp_path, degrees):
    upright = moving_frames(2, 128, 160)
    stored = np.ascontiguousarray(np.rot90(upright, -degrees // 90, axes=(1, 2)))
    clip = write_video(
        tmp_path / "a.mp4", stored, configure=lambda stream: stream.set_display_rotation(degrees)
    )
    patch = exported_patch(clip, 50, 10, 100)
    assert np.abs(patch.astype(float) - upright[0, 10:110, 50:150]).mean() < 6


def test_a_circle_in_an_anamorphic_clip_exports_round(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    y, x = np.mgrid[:120, :120]
    squeezed = np.uint8(255) * (np.hypot((x - 60) * 4 / 3, y - 60) < 40)
    clip = write_video(tmp_path / "a.mp4", [squeezed] * 2, configure=widen)
    circle = exported_patch(clip, 30, 10, 100)[..., 0] > 128
    assert [circle.any(0).sum(), circle.any(1).sum()] == pytest.approx([80, 80], abs=1)


def test_a_16_bit_ramp_exports_with_its_values(tmp_path):
    ramp = np.arange(2**16, dtype=np.uint16).reshape(256, 256)
    Image.fromarray(ramp).save(tmp_path / "a.png")
    patch = exported_patch(tmp_path / "a.png", 156, 156, 100)
    np.testing.assert_array_equal(patch, ramp[156:, 156:], strict=True)


def test_a_saved_model_scales_16_bits_itself(texture_model_file, tissue):
    model = load_model(texture_model_file)
    deep, plain = (model.score_frame(image).cells for image in (tissue * np.uint16(257), tissue))
    assert plain.assessable.any()
    np.testing.assert_array_equal(deep.probabilities, plain.probabilities)


@pytest.mark.parametrize("mode", ["RGBA", "P"])
def test_alpha_and_palettes_change_no_patch_and_no_prediction(
    texture_model_file, tissue, tmp_path, mode
):
    image, files = Image.fromarray(tissue).convert(mode), [tmp_path / "a.png", tmp_path / "b.png"]
    image.save(files[0])
    image.convert("RGB").save(files[1])
    np.testing.assert_array_equal(*(exported_patch(file, 150, 110, 100) for file in files))
    assert probabilities(texture_model_file, files[0]) == probabilities(
        texture_model_file, files[1]
    )


def test_an_interlaced_clip_is_the_same_to_view_to_learn_from_and_to_predict(
    texture_model_file, tissue, tmp_path
):
    combed = tissue.copy()
    combed[1::2] = np.roll(tissue, 30, axis=1)[1::2]
    clip = write_video(tmp_path / "a.mp4", [combed] * 3, **{"x264-params": "tff=1:crf=5"})
    model, viewed = load_model(texture_model_file), open_recording(clip)[0]
    assert np.abs(np.diff(viewed.astype(float), axis=0)).mean() < (
        np.abs(np.diff(combed.astype(float), axis=0)).mean() / 2
    )
    examples = load_examples(manifest_for(clip))
    assert any("interlaced" in note for note in examples.notes)
    expected, predicted = model.score_image(viewed).probabilities, probabilities(model, clip)
    assert len(predicted) == 3
    assert predicted[0] == pytest.approx(expected, abs=1e-6)
    assert model.score_examples(examples, Progress()).probabilities[0] == pytest.approx(expected)
    np.testing.assert_array_equal(exported_patch(clip, 150, 110, 100), viewed[110:210, 150:250])


def test_other_preprocessing_is_not_answered_from_the_cache(nbi_manifest):
    def fit(steps):
        method = parse_method(f"texture:classifier=lda,diffusion={steps}")
        return method.fit(examples, Progress()).arrays()

    examples = load_examples(nbi_manifest)
    FEATURES.clear()
    cold = fit(0)
    FEATURES.clear()
    assert any(not np.array_equal(array, cold[name]) for name, array in fit(8).items())
    np.testing.assert_equal(fit(0), cold)
