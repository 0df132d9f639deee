"""COCO files: boxes on images, with the patient and a whole-image label as extra keys."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from napari_endoscc.errors import EndosccError
from napari_endoscc.files import atomic_path
from napari_endoscc.imaging.geometry import PATCH_SIZE, Box
from napari_endoscc.media.recording import MAX_SIDE, reading
from napari_endoscc.study.listing import NAME_COLUMNS, Listing, Row, make_listing
from napari_endoscc.study.manifest import listed_path
from napari_endoscc.study.spreadsheet import check_table_size

COCO_NAME = "annotations.json"


class _Entry(BaseModel):
    model_config = ConfigDict(
        coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False
    )
    id: int | str


class _Image(_Entry):
    file_name: str
    width: int
    height: int
    label: str | None = None
    patient: str | None = None
    site: str | None = None
    cohort: str | None = None
    fold: str | None = None


class _Annotation(_Entry):
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]
    area: float | None = None
    iscrowd: int = 0


class _Category(_Entry):
    name: str = Field(min_length=1)


class _Coco(BaseModel):
    info: object = {}
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_coco(path: Path) -> Listing:
    """A square box is one patch. Any other gives the 100-pixel patches that fit inside it."""
    coco = _parse(path)
    names = {category.id: category.name for category in coco.categories}
    images = {image.id: _image_row(path, image) for image in coco.images}
    if len(images) < len(coco.images) or len(names) < len(coco.categories):
        raise EndosccError(f"{path} gives the same id to two images or two categories.")
    rows, changed = list(images.values()), Counter[str]()
    for annotation in coco.annotations:
        if annotation.image_id not in images or annotation.category_id not in names:
            raise EndosccError(f"{path}: annotation {annotation.id} has no image or no category.")
        x, y, width, height = (min(round(value), MAX_SIDE) for value in annotation.bbox)
        boxes = [Box(x, y, width)]
        if not width == height > 0:
            boxes = [Box(*corner) for corner in product(_starts(x, width), _starts(y, height))]
            changed["cut into patches" if boxes else "too small for a patch and left out"] += 1
        image, label = images[annotation.image_id], names[annotation.category_id]
        rows += (replace(image, label=label, box=box) for box in boxes)
    notes = (f"{n} boxes in {path} are not square: {how}." for how, n in changed.items())
    return make_listing(path, rows, notes)


def write_coco(path: Path, rows: Sequence[Row], classes: Sequence[str]) -> None:
    """Each row's path is an image below `path`'s folder, and its shape is given."""
    images, annotations = [], list[_Annotation]()
    category = {name: number for number, name in enumerate(classes, start=1)}
    for number, (file, on_image) in enumerate(Listing(tuple(rows)).by_file().items(), start=1):
        first = on_image[0]
        assert first.shape
        names = {column: getattr(first, column) for column in NAME_COLUMNS}
        names["label"] = next((row.label for row in on_image if row.box is None), None)
        name, (height, width) = file.relative_to(path.parent).as_posix(), first.shape
        images.append(_Image(id=number, file_name=name, width=width, height=height, **names))
        for row in on_image:
            if row.box and row.label:
                entry = _annotation(len(annotations) + 1, number, category[row.label], row.box)
                annotations.append(entry)
    categories = [_Category(id=number, name=name) for name, number in category.items()]
    coco = _Coco(images=images, annotations=annotations, categories=categories)
    with atomic_path(path) as partial:
        partial.write_text(coco.model_dump_json(exclude_none=True), encoding="utf-8")


def _annotation(number: int, image: int, category: int, box: Box) -> _Annotation:
    return _Annotation(
        id=number, image_id=image, category_id=category, bbox=(*box, box.size), area=box.size**2
    )


def _parse(path: Path) -> _Coco:
    with reading(path):
        check_table_size(path, path.stat().st_size)
        text = path.read_text(encoding="utf-8-sig")
    try:
        return _Coco.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise EndosccError(f"{path} is not a COCO file ({place}: {first['msg']}).") from error


def _image_row(source: Path, image: _Image) -> Row:
    """Tools keep the images beside the JSON file, or in a folder named images near it."""
    folder = source.parent
    places = [listed_path(folder / near, image.file_name) for near in (".", "images", "../images")]
    path = next((place for place in places if place.is_file()), places[0])
    names = {column: getattr(image, column) or None for column in NAME_COLUMNS}
    return Row(path, shape=(image.height, image.width), source=source, **names)


def _starts(start: int, length: int) -> range:
    margin = length % PATCH_SIZE // 2
    return range(start + margin, start + length - PATCH_SIZE + 1, PATCH_SIZE)
