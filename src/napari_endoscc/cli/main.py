"""Runs a command's function, and turns what happens into messages and an exit status."""

import sys
from collections.abc import Sequence
from io import TextIOWrapper
from typing import Any

import napari_endoscc
from napari_endoscc.cli.console import Console
from napari_endoscc.cli.parser import build_parser
from napari_endoscc.errors import EndosccError
from napari_endoscc.progress import Progress

_FUNCTIONS = {"import": "import_sources"}
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe cannot encode τ
    options = vars(build_parser().parse_args(arguments))
    command, console = options.pop("command"), Console()
    try:
        function = getattr(napari_endoscc, _FUNCTIONS.get(command, command))
        result = function(**options, progress=Progress(console.show, console.say))
    except EndosccError as error:
        console.say(f"endoscc: {error}")
        return 1
    except OSError as error:
        console.say(f"endoscc: {error.filename or command}: {error.strerror or error}.")
        return 1
    except KeyboardInterrupt:
        console.say("endoscc: interrupted.")
        return _INTERRUPTED
    console.clear()
    print(_summary(command, result, options))
    problems = getattr(result, "problems", ())
    for problem in problems:
        console.say(f"endoscc: {problem}")
    return 1 if problems else 0


def _summary(command: str, result: Any, options: dict[str, Any]) -> str:
    if command == "train":
        counts = ", ".join(f"{name} {count}" for name, count in result.card.examples.items())
        return f"Saved {options['out']}: {result.card.method}, trained on {counts}."
    if command == "evaluate":
        from napari_endoscc.report.summary import summary_lines

        return "\n".join([*summary_lines(result), f"Report: {result.report_path}"])
    return result.summary
