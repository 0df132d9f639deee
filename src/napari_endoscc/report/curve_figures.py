"""ROC curves, box plots, calibration and error against the share kept."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from napari_endoscc.evaluation import metrics
from napari_endoscc.evaluation.cases import Cases
from napari_endoscc.evaluation.measures import PAPER_TAUS, Figures
from napari_endoscc.evaluation.results import TrialResult
from napari_endoscc.evaluation.roc import FALSE_POSITIVE_RATES, macro_roc
from napari_endoscc.methods.confidence import Status
from napari_endoscc.report import drawing
from napari_endoscc.report.drawing import DASHES, MUTED, Picture, finish, panels, shortened
from napari_endoscc.report.tables import thresholds
from napari_endoscc.report.wording import UNDEFINED, decimal, percent

_ROC_AXES = ("False positive rate", "Sensitivity")


def class_rocs(cases: Cases, colours: Mapping[str, str]) -> Picture:
    lenient = PAPER_TAUS[0]
    selections = {
        "No rejection": cases.assessable,
        f"τ = {lenient}": cases.status(lenient) == Status.ACCEPTED,
        "Accepted": cases.accepted,
    }
    figure, axes = panels(len(selections), 3.5)
    for each, (title, chosen) in zip(axes, selections.items(), strict=True):
        drawing.diagonal_axes(each, *_ROC_AXES)
        each.set_title(f"{title}: {percent(chosen.mean())} kept", fontsize=10)
        rankings = metrics.rankings(cases.labels[chosen], cases.probabilities[chosen])
        entries = []
        for ranking, name, dash in zip(rankings, colours, cycle(DASHES)):
            (line,) = each.plot(*ranking.roc(), color=colours[name], linestyle=dash)
            entries.append((line, f"{shortened(name, 20)}: {_auc_text(ranking.auc())}"))
        drawing.legend(each, entries, "lower right")
    return finish(figure, "roc", "ROC of each class against the rest, with its AUC.")


def threshold_boxes(result: Figures) -> Picture:
    rows = thresholds(result)
    ticks = [f"{tau}\n{percent(figures['kept'])}" for tau, figures in rows.items()]
    defined = [key for key, own in rows["none"]["over_classes_and_folds"].items() if own["values"]]
    keys = defined or ["recall"]
    figure, axes = panels(len(keys), 3.1)
    for each, key in zip(axes, keys, strict=True):
        values = [figures["over_classes_and_folds"][key]["values"] for figures in rows.values()]
        _boxes(each, values, ticks, "y", key.capitalize())
        each.tick_params(axis="x", labelsize=8)
        each.set_xlabel("τ, and the share kept")
    return finish(figure, "thresholds", "Every class in every fold, against the threshold τ.")


def comparison(results: Sequence[TrialResult], seed: int) -> Picture:
    names = _distinguishing([result.trial.name for result in results])
    figure, (boxes, curves) = panels(2, max(3.6, 0.3 * len(results)))
    recalls = [each.figures["assessed"]["over_classes_and_folds"]["recall"] for each in results]
    _boxes(
        boxes, [recall["values"] for recall in recalls], names, "x", "Recall of a class in a fold"
    )
    boxes.invert_yaxis()
    spread = _macro_rocs(curves, dict(zip(names, results, strict=True)), seed)
    return finish(figure, "figure", f"Left: class recall. Right: macro-average ROC{spread}.")


def reliability(result: TrialResult, colours: Mapping[str, str], seed: int) -> Picture:
    figure, (roc, calibration, errors) = panels(3, 3.5)
    spread = _macro_rocs(roc, {"macro average": result}, seed)
    _calibration(calibration, result.figures["calibration"])
    _errors(errors, result.figures["error_against_kept"], colours)
    figures = result.figures["calibration"]
    caption = (
        f"Left: macro-average ROC{spread}. Middle: calibration, with larger dots for more cases "
        f"(expected error {percent(figures['expected_error'])}, Brier score "
        f"{decimal(figures['brier'])}). Right: error when only the most confident cases are kept."
    )
    return finish(figure, "reliability", caption)


def _auc_text(auc: float) -> str:
    return decimal(None if np.isnan(auc) else auc)


def _distinguishing(names: Sequence[str]) -> list[str]:
    """Methods without the parts that all of them share, such as "texture:" and one option."""
    parts = [name.replace(":", ",").split(",") for name in names]
    shared = set.intersection(*map(set, parts))
    short = [", ".join(part for part in own if part not in shared) or "default" for own in parts]
    return [
        name.replace(", ", "\n") for name in (short if len(set(short)) == len(names) else names)
    ]


def _boxes(
    axes: Axes, values: Sequence[Sequence[float]], ticks: Sequence[str], along: str, label: str
) -> None:
    axes.boxplot(
        values,
        tick_labels=ticks,
        orientation="vertical" if along == "y" else "horizontal",
        widths=0.5,
        medianprops={"color": "#0b5cad", "linewidth": 2},
        flierprops={"markersize": 3},
    )
    lowest = min((min(each) for each in values if each), default=0)
    axes.set(**{f"{along}lim": (min(lowest, 0.9) - 0.03, 1.02)})
    drawing.share_axis(axes, along, label)
    middle = (min(lowest, 0.9) + 1) / 2
    for place in (place for place, own in enumerate(values, start=1) if not own):
        x, y, angle = (place, middle, 90) if along == "y" else (middle, place, 0)
        axes.text(x, y, UNDEFINED, color=MUTED, ha="center", va="center", rotation=angle)


def _macro_rocs(axes: Axes, results: Mapping[str, TrialResult], seed: int) -> str:
    """Draw the curves, and say what their bands are."""
    drawing.diagonal_axes(axes, *_ROC_AXES)
    entries, spreads = [], set()
    for (name, result), dash in zip(results.items(), cycle(DASHES)):
        roc = macro_roc(result.cases, seed)
        (line,) = axes.plot(np.append(0, FALSE_POSITIVE_RATES), np.append(0, roc.curve), ls=dash)
        label = f"{name}: {_auc_text(roc.auc)}".replace("\n", ", ")
        if roc.spread_over:
            low, high = roc.curve - roc.curve_sd, np.minimum(roc.curve + roc.curve_sd, 1)
            axes.fill_between(FALSE_POSITIVE_RATES, low, high, fc=line.get_color(), alpha=0.15)
            label += f" ± {roc.auc_sd:.3f}"
            spreads.add(roc.spread_over)
        entries.append((line, label))
    drawing.legend(axes, entries, "lower right")
    over = " or ".join(sorted(spreads))
    centre = "mean" if over == "folds" else "pooled"
    return f" and AUC, {centre} ± standard deviation over {over}" if over else " and AUC"


def _calibration(axes: Axes, calibration: Figures) -> None:
    drawing.diagonal_axes(axes, "Stated probability", "Share right")
    cases, stated, right = (
        np.array([each[key] for each in calibration["bins"]])
        for key in ("cases", "probability", "accuracy")
    )
    axes.plot(stated, right, linewidth=1)
    axes.scatter(stated, right, s=8 + 150 * cases / cases.sum(), clip_on=False)


def _errors(axes: Axes, points: Sequence[Figures], colours: Mapping[str, str]) -> None:
    kept = [point["kept"] for point in points]
    entries = []
    for name, dash in zip(colours, cycle(DASHES)):
        errors = np.array([point["class_error"][name] for point in points], dtype=float)
        (line,) = axes.plot(kept, errors, color=colours[name], linestyle=dash)
        entries.append((line, shortened(name, 20)))
    (line,) = axes.plot(kept, [point["error"] for point in points], "k.-", markersize=4)
    drawing.legend(axes, [*entries, (line, "all classes")])
    axes.set(xlim=(0, 1.02), ylim=(0, max(0.1, axes.get_ylim()[1])))
    drawing.share_axis(axes, "x", "Share kept")
    drawing.share_axis(axes, "y", "Error")
