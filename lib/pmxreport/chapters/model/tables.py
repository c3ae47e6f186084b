"""The chapter's tables: parameters, covariate effects, a run's record, correlated estimates, and the run log."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from pmxreport.chapters.model.effects import FIXED, Effects, value_text
from pmxreport.chapters.model.params import Runs
from pmxreport.chapters.model.results import SAMPLED, Estimate, Fitted, ModelResults
from pmxreport.chapters.model.samples import Samples
from pmxreport.data.dataset import Input
from pmxreport.data.runs.run import Run
from pmxreport.document.blocks import Column, InputFile
from pmxreport.document.layout import slug
from pmxreport.document.numbers import decimals_for, fixed, significant
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import ByRow, Cell, Format, Show, TableBuilder, group_table, limits
from pmxreport.exhibits.view import ExhibitText, pages
from pmxreport.glossary import spelled
from pmxreport.results.groups import AnyResult
from pmxreport.stats.values import NotEstimable
from pmxreport.wording import listed, number_text, sentences, with_unit

one_decimal, two_decimals = partial(fixed, decimals=1), partial(fixed, decimals=2)
PARTS = {
    "structural": "Structural model",
    None: "Fixed effects",
    "covariate": "Covariate effects",
    "variability": "Variability",
    "residual": "Residual error",
}
RUNS_ACROSS = 4
MOST_CORRELATIONS = 10
MOST_DECIMALS = 6
_CONVERGED: dict[bool | str, str] = {True: "Yes", False: "No"}
_CONDITION_NUMBER = "Condition number: largest over smallest eigenvalue of the correlation matrix."
_KINDS = {"variance": "variances", "covariance": "covariances", "sd": "SDs", "correlation": "correlations"}
_TRANSFORMED = {
    "log": "Transformed back from the log scale, as is any interval. RSE is 100·√(exp(SE²) − 1).",
    "logit": "Transformed back from the logit scale, as is any interval. RSE is 100·(1 − estimate)·SE.",
}
_ESTIMATE, _RSE = Show("estimate", "Estimate", significant), Show("rse", "RSE (%)", one_decimal)
_INTERVAL = Show(limits("estimate"), "95% CI", ByRow(lambda row: _limit_format(row)))
_RESCALED: dict[str, tuple[str, Format]] = {
    "cv": ("as CV (%)", one_decimal),
    "sd": ("as SD", significant),
    "correlation": ("as correlation", two_decimals),
}
"""What a line under a parameter's own may show, in the order of preference."""
_DEFINED = {
    "lognormal": "CV is 100·√(exp(ω²) − 1) for a log-normal effect.",
    "proportional": "CV is 100·σ for a proportional error.",
}
_SHRINKAGE = Show("shrinkage", "Shrinkage (%)", one_decimal)


def text_of(
    name: str, title: str, files: Iterable[Input], *caption: str | None, notes: Sequence[str] = ()
) -> ExhibitText:
    inputs = [InputFile(file.path, file.sha256) for file in dict.fromkeys(files)]
    return ExhibitText(name, title, sentences(*caption), inputs, notes)


def doubts(run: Run) -> str:
    """What puts a run's estimates in doubt, in its program's words. It is empty where nothing does."""
    said = []
    if run.converged is False:
        said.append("The estimation did not converge, so the estimates are where it stopped.")
    elif isinstance(run.converged, str) and run.program:
        said.append(f"Convergence is not shown: {run.converged}.")
    if run.cautions:
        said.append(f"{run.program.partition(' ')[0]} says “{'; '.join(run.cautions)}”.")
    return sentences(*said, *run.remarks)


def standing(run: Run) -> str:
    """A few words after a run's name, where it did not simply converge."""
    return " (did not converge)" if run.converged is False else ""


def in_plain_case(words: str) -> str:
    """NONMEM's capitals as a sentence has them.

    >>> in_plain_case("Failed; R MATRIX ALGORITHMICALLY SINGULAR")
    'Failed; R matrix algorithmically singular'
    """
    plain = " ".join(word.lower() if word.isupper() and len(word) > 1 else word for word in words.split())
    return plain[:1].upper() + plain[1:]


def parameters(fitted: Fitted, last: bool) -> Exhibit:
    run, samples = fitted.run, fitted.samples
    absent = [row for row in fitted.estimates if row.detail.parameter.fixed and row["estimate"] == 0]
    rows = [row for row in fitted.estimates if row not in absent]
    columns = [_ESTIMATE]
    if any(row.detail.parameter.se for row in rows):
        columns.append(_RSE)
        if not samples:  # whose interval takes its place, so that the table fits an upright page
            columns.append(replace(_INTERVAL, header="95% interval") if run.bayesian else _INTERVAL)
    if samples:
        columns.append(Show(SAMPLED[0], "Median", significant, samples.source))
        columns.append(Show(SAMPLED[1:], "95% interval", significant, samples.source))
    if any("shrinkage" in row.statistics for row in rows):
        columns.append(_SHRINKAGE)
    labelled = any(row.detail.title != row.detail.parameter.name or _transformed(row) for row in rows)
    heads = [Column("Parameter", numeric=False)]
    if labelled:
        heads.append(Column("In the run", numeric=False))
    table = TableBuilder([*heads, *columns])
    for heading, part in _by_part(rows):
        table.heading(heading)
        for row in part:
            cells = [_parameter_cell(table, column, row) for column in columns]
            if labelled:
                cells.insert(0, _in_the_run(table, row))
            table.row(row.detail.title, cells, _flags(row))
            if scale := _other_scale(row):
                cells = [table.show(_rescaled(column, scale), row) for column in columns]
                table.row(f"\N{EM SPACE}{_RESCALED[scale][0]}", [""] * (len(heads) - 1) + cells)
    printed = " ".join([*(column.header for column in columns), *filter(None, map(_other_scale, rows))])
    notes = [spelled(*(short for short in ("CI", "CV", "RSE", "SD") if short in printed.upper()))]
    if absent:
        notes.append(f"Fixed to 0, and not listed: {listed(row.detail.title for row in absent)}.")
    text = text_of(
        slug("parameters", None if last else run.label),
        f"Parameter estimates of {run.name}{standing(run)}",
        _inputs(fitted),
        doubts(run),
        run.digits,
        *_definitions(fitted, rows),
        notes=notes,
    )
    return table.finish(text, fitted.estimates)


def _inputs(fitted: Fitted) -> list[Input]:
    return [*fitted.run.inputs, *(fitted.samples.inputs if fitted.samples else ())]


def _percentiles(samples: Samples) -> str:
    ends = f"from the 2.5th to the 97.5th percentile (type {samples.rule})"
    return f"{samples.source}: the interval is {ends}. {samples.account}"


def _other_scale(row: Estimate) -> str | None:
    """The CV, SD or correlation to print under a parameter. The SD of a variance that is fixed to 1 says nothing."""
    parameter = row.detail.parameter
    if parameter.fixed and row["estimate"] == 1 and "cv" not in row.statistics:
        return None
    return next((name for name in _RESCALED if name in row.statistics and name != parameter.kind), None)


def _rescaled(column: Show, scale: str) -> Show:
    """A column of the parameter table, as it is in the line of a CV, SD or correlation."""
    names = [f"{scale}_{name}".replace("_estimate", "") for name in column.names]
    format = one_decimal if column is _RSE else _RESCALED[scale][1]
    return Show((names[0], names[1]) if len(names) > 1 else names[0], column.header, format)


def _transformed(row: Estimate) -> bool:
    return "raw_estimate" in row.statistics


def _in_the_run(table: TableBuilder, row: Estimate) -> str:
    """The parameter's name, with the run's own value if the table shows another."""
    if not _transformed(row):
        return row.detail.parameter.name
    value = table.cell_of(row, ["raw_estimate"], significant(row.number("raw_estimate")))
    return f"{row.detail.parameter.name} = {value}"


def _by_part(rows: Sequence[Estimate]) -> Iterator[tuple[str, list[Estimate]]]:
    for part, heading in PARTS.items():
        if own := [row for row in rows if row.detail.part == part]:
            yield heading, own


def _limit_format(row: AnyResult) -> Format:
    """Symmetric limits have the decimals of the estimate, and enough to differ from it."""
    if isinstance(se := row["estimate_se"], NotEstimable) or row.detail.parameter.interval:
        return significant
    decimals = max(decimals_for(max(abs(row.number("estimate")), se)), decimals_for(se, 1))
    if decimals > MOST_DECIMALS:
        return significant
    return partial(fixed, decimals=decimals)


def _parameter_cell(table: TableBuilder, column: Show, row: Estimate) -> Cell:
    if not row.detail.parameter.fixed or column is _SHRINKAGE:
        return table.show(column, row)
    if column is not _ESTIMATE:
        return ""
    typed = number_text(float(f"{row.number('estimate'):.4g}")).replace("-", "−")
    return f"{table.cell_of(row, column.names, typed)} fixed"


def _transform_note(row: Estimate) -> Iterator[str]:
    if _transformed(row):
        yield _TRANSFORMED[str(row.detail.transform)]


def _flags(row: Estimate) -> Iterator[str]:
    yield from _transform_note(row)
    shared_by, ends = row.detail.parameter.shared_by, None
    if "shrinkage_min" in row.statistics:
        ends = " to ".join(one_decimal(row.number(f"shrinkage_{end}")) for end in ("min", "max"))
    if shared_by > 1:
        yield sentences(
            f"Shared by {shared_by} random effects (SAME).", ends and f"Their shrinkage is {ends}%."
        )
    elif ends:
        yield f"Shrinkage is {ends}% in the mixture's components."


def _scales(rows: Iterable[Estimate]) -> str | None:
    """Which estimates are variances and which are SDs, since programs differ."""
    stems: dict[str, dict[str, None]] = {}
    for parameter in (row.detail.parameter for row in rows):
        if parameter.kind in _KINDS:
            stem = parameter.name.partition("(" if "(" in parameter.name else "_")[0]
            stems.setdefault(_KINDS[parameter.kind], {})[stem] = None
    if "variances" in stems and stems.get("covariances", {}).keys() & stems["variances"].keys():
        stems = {"variances and covariances": stems.pop("variances") | stems.pop("covariances")} | stems
    return sentences(*(f"Estimates of {listed(names, most=6)} are {kind}." for kind, names in stems.items()))


def _definitions(fitted: Fitted, rows: Sequence[Estimate]) -> Iterator[str | None]:
    if fitted.run.bayesian:
        yield "Estimates are posterior means, and SE stands for the posterior SD."
    yield _scales(rows)
    has_errors = any(row.detail.parameter.se for row in rows)
    yield "RSE is 100·SE/|estimate|." if has_errors else "The run gives no standard errors."
    if fitted.samples:
        yield _percentiles(fitted.samples)
    elif any(row.detail.parameter.interval for row in rows):
        yield "The interval is the program's own."
    elif has_errors:
        yield "The interval is the estimate ± 1.96 SE."
    if has_errors and any(map(_other_scale, rows)):
        yield "The SE of a CV, SD or correlation is by the delta method."
        if not fitted.samples:
            yield "The limits of a CV or SD are those of the line above, transformed."
    for transform, definition in _DEFINED.items():
        if any(row.detail.transform == transform for row in rows):
            yield definition
    if any("shrinkage" in row.statistics for row in rows):
        yield "Shrinkage is the run's own, on the scale of the SD."


def effects_text(results: ModelResults, name: str, title: str, *caption: str) -> ExhibitText:
    """What the figure and the table of covariate effects share."""
    ratio = "A ratio is the typical value with one covariate moved, over that of the reference subject, at the estimates."
    return _about_effects(
        results, name, title, ratio, *caption, "It does not show the variability between subjects."
    )


def _about_effects(results: ModelResults, name: str, title: str, *caption: str) -> ExhibitText:
    interval = "Intervals: ± 1.96 SE on the log scale, by the delta method."
    if results.samples:
        interval = _percentiles(results.samples)
    run = results.last.run
    return text_of(name, f"{title} in {run.name}{standing(run)}", _inputs(results.last), *caption, interval)


def effect_heading(params: Runs, row: AnyResult) -> str:
    name, covariate = row.keys["parameter"], row.keys["variable"]
    reference = value_text((params.effects or {})[name].reference[covariate])
    return (
        f"{name}: {params.name_of(covariate)}, against {effect_label(params, row.with_keys(level=reference))}"
    )


def effect_label(params: Runs, row: AnyResult) -> str:
    """A covariate's value, or the words that `names` has for it, as under `SEX 1`."""
    return (params.names or {}).get(f"{row.keys['variable']} {row.level}", row.level)


def with_its_interval(row: AnyResult, statistic: str) -> str:
    value = significant(row.number(statistic))
    if not row.has(f"{statistic}_lower"):
        return f"{value} ({'fixed' if row[f'{statistic}_lower'] == FIXED else 'no interval'})"
    return f"{value} ({' to '.join(significant(row.number(end)) for end in limits(statistic))})"


def equations(results: ModelResults, effects: Sequence[Effects]) -> Exhibit:
    columns = [
        Show("typical", "Value", significant, "Reference subject"),
        Show(limits("typical"), "95% interval", significant, "Reference subject"),
    ]
    heads = [Column("Parameter", numeric=False), Column("Typical value", numeric=False)]
    table = TableBuilder([*heads, Column("Covariates", numeric=False, spanner="Reference subject"), *columns])
    for each in effects:
        formula = re.sub(r" ?\*\* ?", "^", " ".join(each.effect.formula.split())).replace("*", "·")
        subject = ", ".join(f"{name} {value_text(value)}" for name, value in each.effect.reference.items())
        cells = [formula, subject, *(table.show(column, each.typical) for column in columns)]
        flags = [] if each.checked else ["As the analyst gave it: it was not compared with the model's code."]
        table.row(with_unit(each.name, each.effect.unit), cells, flags)
    caption = "Formulas take the run's own values of its parameters, with all random effects at 0."
    text = _about_effects(results, "equations", "Covariate model", caption)
    return table.finish(text, [each.typical for each in effects])


def effects_table(results: ModelResults, effects: Sequence[Effects]) -> Iterator[Exhibit]:
    if rows := [row for each in effects for row in each.ratios]:
        yield group_table(
            effects_text(results, "effects-table", "Ratios of the covariate effects"),
            rows,
            [Show("ratio", "Ratio", significant), Show(limits("ratio"), "95% interval", significant)],
            first="Covariate",
            heading=partial(effect_heading, results.params),
            label=partial(effect_label, results.params),
        )


def side_by_side(results: ModelResults) -> Iterator[Exhibit]:
    if len(results.runs) > 1:
        yield from map(_side_by_side, pages(results.runs, RUNS_ACROSS))


def _side_by_side(runs: Sequence[Fitted]) -> Exhibit:
    lines: dict[tuple[object, ...], dict[str, Estimate]] = {}
    for fitted in reversed(runs):
        times = Counter(
            (row.detail.title, row.detail.parameter.kind, row.detail.part) for row in fitted.estimates
        )
        for row in fitted.estimates:
            named, parameter = row.detail, row.detail.parameter
            twice = times[named.title, parameter.kind, named.part] > 1
            title = f"{named.title}, {parameter.name}" if twice else named.title
            lines.setdefault((title, parameter.kind, named.part, named.transform), {})[fitted.run.label] = row
    columns = [
        (f.run, column) for f in runs for column in (_ESTIMATE, _RSE) if column is _ESTIMATE or _has_rse(f)
    ]
    heads = [Column(column.header, spanner=run.label + standing(run)) for run, column in columns]
    table = TableBuilder([Column("Parameter", numeric=False), *heads])
    leaders = {next(iter(line.values())): (str(key[0]), line) for key, line in lines.items()}
    for heading, part in _by_part(list(leaders)):
        table.heading(heading)
        for leader in part:
            title, line = leaders[leader]
            cells = [
                _parameter_cell(table, c, line[run.label]) if run.label in line else "" for run, c in columns
            ]
            table.row(title, cells, _transform_note(leader))
    rows = [row for fitted in runs for row in fitted.estimates]
    caption, notes = ["Parameters are matched by label, or else by name.", _scales(rows)], []
    if any(map(_has_rse, runs)):
        caption.append("RSE is 100·SE/|estimate|.")
        notes.append(spelled("RSE"))
    caption += [f"Those of {f.run.name} are posterior means and SDs." for f in runs if f.run.bayesian]
    files = (file for fitted in runs for file in fitted.run.inputs)
    text = text_of("side-by-side", "Estimates of each run", files, *caption, notes=notes)
    return table.finish(text, rows)


def _has_rse(fitted: Fitted) -> bool:
    return any(row.has("rse") for row in fitted.estimates)


def record(fitted: Fitted) -> Exhibit:
    run, row = fitted.run, fitted.record
    table = TableBuilder([Column("Item", numeric=False), Column("In the run", numeric=False)])
    words = {
        "Program": run.program,
        "Method": run.method,
        "Ending": in_plain_case(run.ending),
        "Covariance step": in_plain_case(run.covariance),
    }
    for item, text in words.items():
        if text:
            table.row(item, [text])
    numbers = [
        Show("ofv", "Objective function value", two_decimals),
        Show("condition_number", "Condition number", significant),
        Show("estimated_parameters", "Estimated parameters"),
        Show("subjects", "Subjects"),
        Show("observations", "Observations"),
    ]
    for column in numbers:
        if (column.statistic == "ofv" and run.program) or row.has(column.names[0]):
            table.row(column.header, [table.show(column, row)])
    caption = list(run.remarks)
    if run.condition_number:
        caption.append(_CONDITION_NUMBER)
    return table.finish(
        text_of("record", f"Record of {run.name}{standing(run)}", run.inputs, *caption), [row]
    )


def correlations(results: ModelResults) -> Iterator[Exhibit]:
    run, least = results.last.run, results.params.high_correlation
    if high := results.correlations:
        caption = f"Pairs whose estimates have a correlation of {number_text(least)} or more in size."
        if len(high) > MOST_CORRELATIONS:
            caption += f" Only the strongest {MOST_CORRELATIONS} of {len(high):,} are shown."
        text = text_of("correlations", f"Highly correlated estimates of {run.name}", run.inputs, caption)
        yield group_table(
            text,
            high[:MOST_CORRELATIONS],
            [Show("correlation", "Correlation", partial(fixed, decimals=3))],
            first="Parameters",
            heading=lambda row: None,
            label=lambda row: " and ".join(named.title for named in row.detail),
            results=high,
        )


def development(results: ModelResults) -> Iterator[Exhibit]:
    if len(results.runs) < 2:
        return
    columns = [
        Show("observations", "Observations"),
        Show("estimated_parameters", "Estimated", spanner="Parameters"),
        Show("delta_parameters", "Change", partial(fixed, decimals=0), "Parameters"),
        Show("ofv", "Value", two_decimals, "Objective function"),
        Show("delta_ofv", "Change", two_decimals, "Objective function"),
    ]
    params = results.params
    words = {"Converged": {f.run.label: _CONVERGED.get(f.run.converged, "Not shown") for f in results.runs}}
    if params.descriptions:
        words = {"Description": params.descriptions} | words
    if params.parents:
        words = {"Parent": {f.run.label: f.parent.label for f in results.runs if f.parent}} | words
    table = TableBuilder([*(Column(header, numeric=False) for header in ("Run", *words)), *columns])
    for fitted in results.runs:
        cells: list[Cell] = [texts.get(fitted.run.label, "") for texts in words.values()]
        cells += [table.show(column, fitted.record) for column in columns]
        table.row(fitted.run.label, cells, filter(None, [doubts(fitted.run)]))
    text = text_of(
        "development",
        "Model development",
        [*(file for fitted in results.runs for file in fitted.run.inputs), *results.data_sets],
        f"Changes are from {'the parent' if params.parents else results.runs[0].run.name}. No test is made.",
    )
    yield table.finish(text, [fitted.record for fitted in results.runs])
