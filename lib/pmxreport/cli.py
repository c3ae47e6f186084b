"""The command: arguments and exit statuses. Each subcommand imports what it needs only when it runs."""

import argparse
import gc
import io
import os
import sys
from pathlib import Path
from typing import NoReturn

from pmxreport import __version__
from pmxreport.faults import Fault, Refusal, suggestion

FORMATS = ("html", "pdf", "docx")


def run() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, redirected output cannot hold every label
        sys.stdout.reconfigure(errors="backslashreplace")
    status = main(sys.argv[1:])
    gc.freeze()  # or the collector would spend 0.1 s on objects that are about to go anyway
    sys.exit(status)


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    try:
        return _run(options)
    except Fault as fault:
        print(fault, file=sys.stderr)
        return fault.exit_status
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader has seen enough, as in `pmxreport diff --all | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pmxreport",
        description="Turn a model's predictions into a study report.",
        epilog="Exit status: 0 done; 1 a difference was found or the run failed; 2 parameters or data were refused.",
    )
    parser.add_argument("--version", action="version", version=f"pmxreport {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    build = commands.add_parser("build", help="build a report from each parameter file")
    build.add_argument(
        "params", nargs="+", type=Path, metavar="PARAMS", help="a chapter's or a study's YAML file"
    )
    build.add_argument("--out", type=Path, default=Path("reports"), metavar="DIR", help="default: reports")
    build.add_argument(
        "--formats",
        type=_formats,
        default="html,pdf",
        help=f"any of {','.join(FORMATS)}, or none; default: html,pdf",
    )
    build.add_argument("--qc", action="store_true", help="also write qc.xlsx, with subject-level records")
    build.add_argument("--jobs", type=_positive, metavar="N", help="kernels at a time; default: one a core")
    build.add_argument("--only", action="append", metavar="NAME", help="build just this report of a batch")
    where = build.add_mutually_exclusive_group()
    where.add_argument(
        "--watch", action="store_true", help="build again at each save, and show it in a browser"
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="build on the workers of this Dask scheduler")

    init = commands.add_parser("init", help="write a study folder: the example, or a draft for your data")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument(
        "--from", dest="data", nargs="+", type=Path, default=[], metavar="DATA", help="your runs or tables"
    )

    check = commands.add_parser("check", help="show what would be read and evaluated, and write nothing")
    check.add_argument("params", nargs="+", type=Path, metavar="PARAMS")

    verify = commands.add_parser("verify", help="check a report against its manifest and a rebuild")
    verify.add_argument("report", type=Path, metavar="REPORT_DIR")
    verify.add_argument(
        "--params", type=Path, metavar="FILE", help="its parameter file, if the two were moved apart"
    )

    diff = commands.add_parser("diff", help="show what changed between two reports")
    diff.add_argument("old", type=Path, metavar="OLD_DIR")
    diff.add_argument("new", type=Path, metavar="NEW_DIR")
    diff.add_argument("--all", action="store_true", help="do not cut long lists short")
    diff.add_argument("--html", type=Path, metavar="FILE", help="also write every change as a page")

    fill = commands.add_parser("fill", help="put a report's exhibits and numbers into your own Word file")
    fill.add_argument(
        "document", type=Path, metavar="DOCUMENT", help="a .docx file with marks such as {{name}}"
    )
    fill.add_argument("report", type=Path, metavar="REPORT_DIR")
    where = fill.add_mutually_exclusive_group()
    where.add_argument("--out", type=Path, metavar="FILE", help="write here, and leave DOCUMENT as it is")
    where.add_argument("--check", action="store_true", help="write nothing; exit with 1 if it is out of date")
    fill.add_argument("--overwrite", action="store_true", help="also replace parts that were edited by hand")
    fill.add_argument("--all", action="store_true", help="do not cut long lists short")

    marks = commands.add_parser("marks", help="list the marks that fill knows, each with what it becomes")
    marks.add_argument("report", type=Path, metavar="REPORT_DIR")
    marks.add_argument("exhibits", nargs="*", metavar="EXHIBIT", help="default: all")
    marks.add_argument("--out", type=Path, metavar="FILE", help="write the list to a .txt file")

    refresh = commands.add_parser("refresh", help="run notebooks and store the outputs that nbval compares")
    refresh.add_argument("notebooks", nargs="+", type=Path, metavar="NOTEBOOK")

    for command in (build, verify, refresh):
        command.add_argument(
            "--timeout",
            type=_positive,
            metavar="SECONDS",
            help="end a cell that takes longer; default: no limit",
        )
    return parser


def _run(options: argparse.Namespace) -> int:
    match options.command:
        case "build":
            return _build(options)
        case "check":
            from pmxreport.build.batch import check

            return check(options.params)
        case "verify":
            from pmxreport.build.verify import verify

            return verify(options.report, options.params, options.timeout)
        case "diff":
            from pmxreport.compare.diff import diff

            return diff(options.old, options.new, options.html, options.all)
        case "fill":
            from pmxreport.fill.command import fill

            return fill(
                options.document, options.report, options.out, options.check, options.overwrite, options.all
            )
        case "marks":
            from pmxreport.fill.command import list_marks

            list_marks(options.report, options.exhibits, options.out)
        case "init":
            from pmxreport.start.folder import init

            print(init(options.folder, options.data))
        case "refresh":
            from pmxreport.build.kernel.process import prepare

            prepare()
            from pmxreport.build.execute import refresh

            for path in options.notebooks:
                refresh(path, options.timeout)
                print(f"Refreshed {path}")
    return 0


def _build(options: argparse.Namespace) -> int:
    from pmxreport.build.kernel.process import prepare, start_server

    if not options.scheduler:
        start_server()
    from pmxreport.build.batch import build
    from pmxreport.build.plan import BuildOptions

    how = BuildOptions(options.out, options.formats, options.jobs, options.qc, options.timeout)
    if options.watch:
        if len(options.params) > 1:
            raise Refusal("--watch is for one report. Name one parameter file.")
        prepare([True])
        from pmxreport.build.watch import watch

        return watch(options.params[0], how, options.only)
    return build(options.params, how, options.only, options.scheduler)


def _formats(text: str) -> list[str]:
    names = [name.strip().lower() for name in text.split(",")]
    for name in names:
        if name not in (*FORMATS, "none"):
            raise argparse.ArgumentTypeError(
                f"{name} is not a format. {suggestion(name, (*FORMATS, 'none'))}"
            )
    return [name for name in FORMATS if name in names]


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number from 1")
    return int(text)
