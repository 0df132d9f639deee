"""Writing report.html, with its figures as SVG and its tables as CSV beside it."""

import base64
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from napari_endoscc.evaluation.audit.findings import CHECKS
from napari_endoscc.evaluation.measures import Figures
from napari_endoscc.evaluation.results import Evaluation, TrialResult
from napari_endoscc.files import atomic_path
from napari_endoscc.progress import Progress
from napari_endoscc.report import confusion_figures, curve_figures, patient_figures, tables, wording
from napari_endoscc.report.cells import Table
from napari_endoscc.report.drawing import Picture
from napari_endoscc.report.summary import breakdown, sentences
from napari_endoscc.study.classes import colours_for

_SECTION_FILE = re.compile(r"(result|comparison)-\d+-[a-z-]+\.(svg|csv)")


@dataclass(frozen=True)
class Section:
    name: str  # the start of its files' names
    title: str
    tables: Sequence[Table]
    pictures: Sequence[Picture] = ()
    sentences: Sequence[str] = ()


def write_report(evaluation: Evaluation, progress: Progress) -> None:
    metrics, positive = evaluation.metrics, evaluation.examples.positive
    overall = [
        tables.overview_table(metrics["results"], positive),
        tables.data_table(metrics["data"]),
    ]
    comparisons = [
        _comparison_section(evaluation, number, comparison)
        for number, comparison in enumerate(metrics["comparisons"], start=1)
    ]
    numbered = enumerate(evaluation.results, start=1)
    results = [
        _result_section(evaluation, number, result, progress)
        for number, result in progress.track(numbered, "Drawing", len(evaluation.results))
    ]
    _save_parts(evaluation.folder, overall, comparisons + results)
    page = (
        _environment()
        .get_template("report.html.jinja")
        .render(
            **metrics,
            checks=CHECKS,
            overview=overall[0],
            data_table=overall[1],
            comparison_sections=comparisons,
            result_sections=results,
        )
    )
    with atomic_path(evaluation.report_path) as partial:
        partial.write_text(page, encoding="utf-8")


def _comparison_section(evaluation: Evaluation, number: int, comparison: Figures) -> Section:
    table = tables.comparison_table(comparison, evaluation.metrics["results"])
    results = [evaluation.results[index] for index in comparison["results"]]
    picture = curve_figures.comparison(results, evaluation.settings.seed)
    return Section(f"comparison-{number}", comparison["title"], [table], [picture])


def _result_section(
    evaluation: Evaluation, number: int, result: TrialResult, progress: Progress
) -> Section:
    pictures = []
    for picture in _pictures(evaluation, result):
        progress.check()
        pictures.append(picture)
    return Section(
        f"result-{number}",
        result.trial.title,
        list(tables.trial_tables(result.figures)),
        pictures,
        sentences(result.figures, evaluation.examples.positive),
    )


def _pictures(evaluation: Evaluation, result: TrialResult) -> Iterator[Picture]:
    examples, seed = evaluation.examples, evaluation.settings.seed
    cases, figures, classes = result.cases, result.figures, list(examples.classes)
    if not cases.assessable.any():
        return
    yield confusion_figures.confusion_matrices(figures, classes)
    if not result.trial.detailed:
        return
    known = {**colours_for(classes), **examples.colours}
    colours = {name: known[name] for name in classes}
    if len(classes) <= confusion_figures.MOST_CLASSES_IN_DETAIL:
        yield confusion_figures.visual_confusion(figures, cases, examples, seed)
    if cases.has_patients:
        yield patient_figures.accuracy_per_patient(cases)
    yield curve_figures.threshold_boxes(figures)
    yield curve_figures.class_rocs(cases, colours)
    yield curve_figures.reliability(result, colours, seed)
    yield patient_figures.class_histograms(cases, colours, examples.positive)
    if cases.has_patients:
        yield patient_figures.patient_histograms(cases, classes, examples.positive)


def _save_parts(folder: Path, overall: Sequence[Table], sections: Sequence[Section]) -> None:
    # An earlier run's figure, left among these, would be taken for one of them.
    for old in (*folder.glob("figures/*.svg"), *folder.glob("tables/*.csv")):
        if _SECTION_FILE.fullmatch(old.name):
            old.unlink()
    for table in overall:
        table.write_csv(folder / "tables" / f"{table.name}.csv")
    for section in sections:
        for table in section.tables:
            table.write_csv(folder / "tables" / f"{section.name}-{table.name}.csv")
        for picture in section.pictures:
            with atomic_path(folder / "figures" / f"{section.name}-{picture.name}.svg") as partial:
                partial.write_bytes(picture.svg)


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=wording.percent,
        span=wording.span,
        counted=wording.counted,
        breakdown=breakdown,
        base64=lambda data: base64.b64encode(data).decode(),
    )
    return environment
