"""The commands and their options. Each option is a parameter of the command's function."""

import argparse
from pathlib import Path
from typing import Any

from napari_endoscc.methods.registry import DEFAULT_METHOD, METHOD_NAMES

_DATA = "a study, a manifest or a folder tree"
_INPUT = "a recording, an image, a folder, a manifest or a study"
_METHOD = f"NAME[:KEY=VALUE,...] with one of {', '.join(METHOD_NAMES)} (default: {DEFAULT_METHOD})"
_SHARED: dict[str, dict[str, Any]] = {
    "device": {"choices": ("auto", "cpu", "cuda", "mps"), "help": "default: auto"},
    "seed": {"type": int, "metavar": "N", "help": "default: 0"},
    "modality": {"choices": ("nbi", "cle"), "help": "default: grey is CLE, colour is NBI"},
    "layout": {"help": "what a tree's folders mean, such as patient/class or class/patient"},
    "positive": {"metavar": "CLASS", "help": "the class that counts as disease"},
    "scheduler": {"metavar": "ADDRESS", "help": "spread the work over this Dask cluster"},
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="endoscc", description="Find squamous cell carcinoma in CLE and NBI images."
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, *shared: str) -> argparse.ArgumentParser:
        # Options that are not given stay out, so that the function's own defaults apply.
        own = commands.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS
        )
        for option in shared:
            own.add_argument(f"--{option}", **_SHARED[option])
        return own

    demo = command("demo", "open a synthetic study with a trained model", "modality", "seed")
    demo.add_argument("--out", type=Path, metavar="DIR", help="default: endoscc-demo")
    demo.add_argument("--no-window", dest="window", action="store_false", help="only write files")

    add = command("import", "add recordings and labels to a study", "modality", "layout")
    add.add_argument("study", type=Path, metavar="STUDY", help="created if it is missing")
    add.add_argument("sources", type=Path, metavar="SOURCE", nargs="+", help=_INPUT)

    qc = command("qc", "measure the quality of every frame", "modality", "layout", "scheduler")
    qc.add_argument("inputs", type=Path, metavar="INPUT", nargs="+", help=_INPUT)

    learning = "device", "seed", "modality", "layout", "positive"
    train = command("train", "train a model", *learning)
    train.add_argument("data", type=Path, metavar="DATA", help=_DATA)
    train.add_argument("--out", type=Path, metavar="MODEL", required=True)
    train.add_argument("--method", help=_METHOD)
    train.add_argument("--licence", metavar="TEXT", help="a note for the model's card")

    predict = command("predict", "apply a model", "device", "modality", "layout", "scheduler")
    predict.add_argument("model", type=Path, metavar="MODEL")
    predict.add_argument("inputs", type=Path, metavar="INPUT", nargs="+", help=_INPUT)
    predict.add_argument("--maps", action="store_true", help="also write maps and overlays")

    evaluate = command("evaluate", "test methods on unseen patients", *learning, "scheduler")
    evaluate.add_argument("data", type=Path, metavar="DATA", help=_DATA)
    evaluate.add_argument(
        "--method", dest="methods", metavar="METHOD", action="append", help=f"{_METHOD}; repeatable"
    )
    evaluate.add_argument("--protocol", choices=("nbi-paper", "cle-paper"))
    evaluate.add_argument("--split", metavar="folds|leave-one-out|cohort|K")
    evaluate.add_argument("--test", type=Path, metavar="DATA", help="a separate test set")

    export = command("export", "write an anonymous data set", "device")
    export.add_argument("study", type=Path, metavar="STUDY")
    export.add_argument("--coco", action="store_true", help="also write COCO boxes and frames")
    export.add_argument("--model", type=Path, help="also write this model's maps and overlays")
    export.add_argument("--tau", type=float, metavar="T", help="default: 0.9")

    for writer in (qc, predict, evaluate, export):
        writer.add_argument("--out", type=Path, metavar="DIR", required=True)
    for judge in (predict, evaluate):
        rule = judge.add_mutually_exclusive_group()
        rule.add_argument("--tau", type=float, metavar="T", help="least confidence (default: 0.9)")
        rule.add_argument(
            "--max-error", type=float, metavar="RATE", help="choose tau for an error such as 0.02"
        )
    return parser
