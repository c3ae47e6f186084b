"""Single subjects' observations and predictions against time. They are drawn only on request."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from pmxreport.data.measurements import Endpoint
from pmxreport.data.subjects import rows_of_subjects, subject_names
from pmxreport.document.layout import slug
from pmxreport.exhibits.diagnostics import wording
from pmxreport.exhibits.diagnostics.columns import error_unit
from pmxreport.exhibits.diagnostics.errors import Errors
from pmxreport.exhibits.diagnostics.frames import Heading
from pmxreport.exhibits.diagnostics.parts import in_parts
from pmxreport.exhibits.drawing import BLUE, GREY, RED, house_style, panels
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.tables import sentences
from pmxreport.faults import counted
from pmxreport.params.diagnostics import Diagnostics
from pmxreport.stats.values import Floats, Ints

PER_PAGE = 12
LINES = [(RED, "--", "x"), (BLUE, "-", "+"), (GREY, "-.", "1"), ("#009e73", (0, (1, 1)), "2")]


def individual_fits(
    params: Diagnostics, endpoint: Endpoint, errors: list[Errors], notes: Sequence[str]
) -> Iterator[Exhibit]:
    assert params.subject and params.time and endpoint.subjects is not None
    if params.individuals:
        found = rows_of_subjects(endpoint.table, params, endpoint.rows, params.individuals)
        chosen = list(
            dict.fromkeys(code for rows in found.values() for code in np.unique(endpoint.subjects[rows]))
        )
        selection = "The subjects are those that the parameters list."
    else:
        chosen, selection = _spread(endpoint.subjects, errors[0])
    caption = sentences(
        wording.population(params, endpoint),
        selection,
        "Lines join the predictions at the evaluated records, and are not the model's curve between them.",
        None if params.lloq is None else "The dotted line is the quantification limit.",
    )
    title = f"Individual fits of {wording.quantity(params, endpoint)}"
    heading = Heading(
        slug("individual-fits", endpoint.value), title, caption, endpoint.table, notes, methods=()
    )
    drawn = [params.time, params.observation, *params.predictions, params.lloq]
    columns = {name: endpoint.numbers(name) for name in drawn if isinstance(name, str)}
    for page, continued in in_parts(chosen, PER_PAGE):
        with house_style():
            figure, axes = panels(len(page), 3, 0.95)
            for panel, subject in zip(axes, page, strict=True):
                records = np.flatnonzero(endpoint.subjects == subject)
                _draw(panel, params, columns, errors, records)
                panel.set_xlabel(wording.with_unit(params.time, params.time_unit))
                panel.set_ylabel(wording.with_unit(params.observation, error_unit(params, endpoint.unit)))
                [name] = subject_names(endpoint.table, params, endpoint.rows[records[:1]])
                panel.set_title(f"{'/'.join(params.subject_columns)} {name}")
            _add_legend(axes, ["Observed", *(each.prediction for each in errors)])
        yield heading.over(figure, continued)


def _spread(subjects: Ints, errors: Errors) -> tuple[list[int], str]:
    """Subjects at even steps from the best fit to the worst, so that the choice flatters nothing."""
    n, squares = (np.bincount(subjects[errors.evaluated], weights) for weights in (None, errors.error**2))
    present = np.flatnonzero(n)
    if present.size <= PER_PAGE:
        return present.tolist(), "All subjects with an evaluated record are shown."
    ranked = present[np.argsort(squares[present] / n[present], kind="stable")]
    return ranked[np.linspace(0, ranked.size - 1, PER_PAGE).round().astype(np.intp)].tolist(), (
        f"Shown are {PER_PAGE} of {counted(ranked.size, 'subject')}, at even steps of rank from the smallest "
        f"root mean squared error of {errors.prediction} to the largest."
    )


def _draw(
    panel: Axes, params: Diagnostics, columns: dict[str, Floats], errors: list[Errors], records: Ints
) -> None:
    time = columns[str(params.time)]
    records = records[np.argsort(time[records], kind="stable")]
    measured = records[np.logical_or.reduce([each.evaluated[records] for each in errors])]
    panel.plot(time[measured], columns[params.observation][measured], "o", color="black", markersize=3)
    for each, (colour, dashes, marker) in zip(errors, cycle(LINES)):
        shown = records[each.evaluated[records]]
        predicted = columns[each.prediction][shown]
        panel.plot(time[shown], predicted, color=colour, linestyle=dashes, marker=marker, linewidth=0.9)
    limits = columns[params.lloq][records] if isinstance(params.lloq, str) else np.array([params.lloq], float)
    for limit in np.unique(limits):
        if np.isfinite(limit):
            panel.axhline(limit, color=GREY, linestyle=":", linewidth=0.8)


def _add_legend(axes: list[Axes], labels: list[str]) -> None:
    """Above the panels, in room that is added for it."""
    figure = axes[0].get_figure(root=True)
    assert figure is not None
    height = figure.get_figheight()
    figure.set_figheight(taller := height + 0.25 * -(-len(labels) // 4))
    for panel in axes:
        x, y, width, tall = panel.get_position().bounds
        panel.set_position((x, y * height / taller, width, tall * height / taller))
    figure.legend(axes[0].lines[: len(labels)], labels, loc="upper center", ncols=4, borderaxespad=0)
