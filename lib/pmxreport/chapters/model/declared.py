"""Each run's parameters with their labels and transforms. One parameter may have another number in another run."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from pmxreport.chapters.model.params import Declaration, Runs
from pmxreport.data.runs.comments import caption_of, key_of, part_of
from pmxreport.data.runs.run import Parameter, Part, Run
from pmxreport.faults import Refusal, suggestion
from pmxreport.wording import with_unit

Place = tuple[str, str]
"""A run's label, and the name of one of its parameters."""
Leaders = dict[Place, tuple[Place, str]]
_TRANSFORMED = {
    "log": "effect",
    "logit": "effect",
    "lognormal": "variance sd",
    "proportional": "variance sd effect",
}
_OTHER_SCALES = {"variance": r"(?i)\b(SD|STD|CV|standard dev)", "covariance": r"(?i)\bcor(r|\b)"}
"""Labels that promise another number than the estimate, as the comments of `$OMEGA SD CORRELATION` do."""


@dataclass(frozen=True)
class Named:
    """A run's parameter as the report shows it."""

    parameter: Parameter
    label: str
    """With its unit. It is empty where nothing but the parameter's name is known."""
    part: Part | None
    transform: str | None

    @property
    def title(self) -> str:
        if self.label or not (element := re.fullmatch(r"(OMEGA|SIGMA)\((\d+),(\d+)\)", self.parameter.name)):
            return self.label or self.parameter.name
        last, first = (f"{'ETA' if element[1] == 'OMEGA' else 'EPS'}{element[i]}" for i in (2, 3))
        return f"Variance of {first}" if first == last else f"Covariance of {first} and {last}"


def named_parameters(runs: list[Run], params: Runs) -> dict[str, list[Named]]:
    """By the runs' labels. A declaration such as THETA3 is of the last run that has one, and of its counterparts."""
    leaders = _leaders(runs)
    shared: dict[tuple[str, str], Declaration] = {}
    own: dict[tuple[str, str], Declaration] = {}
    places = {_spelling(name): (label, name) for label, name in reversed(leaders)}
    labelled = {_spelling(f"{label}.{name}"): (label, name) for label, name in leaders}
    for key, declaration in (params.parameters or {}).items():
        exact = [place for place in leaders if place[1] == key]  # Monolix tells v_pop from V_pop
        if place := next(iter(exact), places.get(_spelling(key))):
            shared[leaders[place][0]] = declaration
        elif place := labelled.get(_spelling(key)):
            own[place] = declaration
        else:
            known = dict.fromkeys(name for _, name in leaders)
            raise Refusal(f"{params.origin}, parameters: no run has {key}. {suggestion(key, known)}")
    found: dict[str, list[Named]] = {run.label: [] for run in runs}
    apart = _scaled_apart(runs, leaders)
    for run in runs:
        for parameter in run.parameters:
            here = run.label, parameter.name
            leader, comment = leaders[here]
            if here in apart:
                leader, comment = here, parameter.comment
            declaration = own.get(here) or shared.get(leader) or Declaration()
            found[run.label].append(_named(parameter, declaration, comment, params.origin))
    return found


def transform_in_code(run: Run, parameter: Parameter) -> str | None:
    """The transform that the run's own files show. Only `init` writes it; a build never applies it unasked."""
    return "lognormal" if parameter.lognormal else run.code.transform(parameter.symbol)


def _scaled_apart(runs: list[Run], leaders: Leaders) -> set[Place]:
    """The parameters whose code has another scale than their counterpart's. They take none of its keys."""
    scales = {(run.label, p.name): run.code.transform(p.symbol) for run in runs for p in run.parameters}
    return {place for place, (leader, _) in leaders.items() if scales[place] != scales[leader]}


def on_other_scales(runs: list[Run]) -> list[tuple[Run, Parameter]]:
    """The earlier runs' parameters that need a transform which no parameter of the last run gives them."""
    leaders = _leaders(runs)
    apart = _scaled_apart(runs, leaders)
    return [
        (run, parameter)
        for run in runs[:-1]
        for parameter in run.parameters
        if transform_in_code(run, parameter)
        and ((here := (run.label, parameter.name)) in apart or leaders[here][0][0] != runs[-1].label)
    ]


def _spelling(name: str) -> str:
    """
    >>> _spelling("theta(3)"), _spelling("Omega(2, 1)")
    ('THETA3', 'OMEGA2,1')
    """
    return name.upper().translate(dict.fromkeys(map(ord, "() ")))


def _leaders(runs: list[Run]) -> Leaders:
    """For each run's parameter, from the last run back: its counterpart in the latest run, and that one's comment.

    Counterparts have the same comment. Where one of them has no comment of its own, they have the same line of
    code, or else the same name.
    """
    leaders: Leaders = {}
    seen: list[tuple[tuple[str, str], Parameter, str, str]] = []
    for run in reversed(runs):
        keys = _unique(run, lambda p: key_of(p.comment))
        roles = _unique(run, lambda p, code=run.code: p.symbol and code.role(p.symbol))
        by_key = {(p.kind, p.part, key): (place, p) for place, p, key, _ in reversed(seen) if key}
        by_role = {
            (p.kind, p.part, role): (place, p, key, "") for place, p, key, role in reversed(seen) if role
        }
        by_name = {entry[1].name: entry for entry in reversed(seen)}
        for parameter in run.parameters:
            here, key, role = (run.label, parameter.name), keys[parameter.name], roles[parameter.name]
            match = by_key.get((parameter.kind, parameter.part, key))
            alike = by_role.get((parameter.kind, parameter.part, role)) or by_name.get(parameter.name)
            if not match and alike and not (alike[3] and alike[3] in roles.values()):
                unsaid = not (key and alike[2]) and (not alike[2] or alike[2] not in keys.values())
                pairs = zip(parameter.between or (), alike[1].between or (), strict=False)
                same_pair = all(
                    leaders.get((run.label, a), ((run.label, b), ""))[0][1] == b for a, b in pairs
                )
                match = alike[:2] if unsaid and same_pair and alike[1].kind == parameter.kind else None
            leaders[here] = (match[0], match[1].comment) if match else (here, parameter.comment)
            if not match:
                seen.append((here, parameter, key, role))
    return leaders


def _unique(run: Run, text_of: Callable[..., str]) -> dict[str, str]:
    """Each parameter's text, where no other parameter of its kind has the same."""
    texts = {p.name: (p.kind, text_of(p)) for p in run.parameters}
    times = Counter(texts.values())
    return dict.fromkeys(texts, "") | {name: text[1] for name, text in texts.items() if times[text] == 1}


def _named(parameter: Parameter, declaration: Declaration, comment: str, origin: str) -> Named:
    transform = declaration.transform
    if transform and parameter.kind not in _TRANSFORMED[transform].split():
        suits = "a fixed effect" if transform in ("log", "logit") else "a variance or an SD"
        raise Refusal(
            f"{origin}, parameters: the transform {transform} is for {suits}, and {parameter.name} is none.",
            "Remove it, or choose another. In a table of estimates, the column kind says what each row is.",
        )
    label = declaration.label or caption_of(comment)
    if re.search(_OTHER_SCALES.get(parameter.kind, "(?!)"), label) and parameter.kind not in label.lower():
        label += f" (as a {parameter.kind})"
    if declaration.unit:
        label = with_unit(label or parameter.name, declaration.unit)
    return Named(
        parameter, label, declaration.group or part_of(replace(parameter, comment=comment)), transform
    )
