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

_TRANSFORMED = {"log": "effect", "logit": "effect", "lognormal": "variance sd", "proportional": "variance sd"}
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
    found = {}
    for run in runs:
        named = {}
        for parameter in run.parameters:
            leader, comment = leaders[run.label, parameter.name]
            declaration = own.get((run.label, parameter.name)) or shared.get(leader) or Declaration()
            named[parameter.name] = _named(parameter, declaration, comment, params.origin)
        found[run.label] = list(named.values())
    return found


def _spelling(name: str) -> str:
    """
    >>> _spelling("theta(3)"), _spelling("Omega(2, 1)")
    ('THETA3', 'OMEGA2,1')
    """
    return name.upper().translate(dict.fromkeys(map(ord, "() ")))


def _leaders(runs: list[Run]) -> dict[tuple[str, str], tuple[tuple[str, str], str]]:
    """For each run's parameter, from the last run back: its counterpart in the latest run, and that one's comment.

    Counterparts have the same comment. Where one of them has no comment of its own, they have the same line of
    code, or else the same name.
    """
    leaders: dict[tuple[str, str], tuple[tuple[str, str], str]] = {}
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
    return {name: text[1] * (times[text] == 1) for name, text in texts.items()}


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
