"""What the comment beside an initial estimate says. A build takes a label from it; `init` also drafts the rest."""

import re
from dataclasses import dataclass

from pmxreport.data.runs.run import Parameter, Part

_NUMBERING = re.compile(
    r"^-*(?:(?:TH|OM|SG|THETA|ETA|EPS)\s*\(?\d+\)?\s*[.:;)-]"
    r"|\d+(?:[-,]\d+)?(?:\s*[.:;)-](?=\s)|(?=\s)(?!\s*(?:h|hr|min|days?|weeks?|[mµu]?g|kg)\b)))\s*",
    re.I,
)
_INITIAL_ESTIMATE = re.compile(r"(?:^|(?<=[)\]])\s*[-=:]|\s-(?=\s))\s*-?[\d.]+(?:[eE][-+]?\d+)?$")
_NO_LABEL = re.compile(r"\[[PAFE]\]|\(\s*\)", re.I)  # PDx-Pop's marks for the kind of error; an empty unit
_UNIT = re.compile(r"\s*(?:\[([^\[\]]*)\]|\(([^()]*)\))\s*$")
_IS_UNIT = re.compile(
    r"(?i)(?:(?:1|[mµunpk]?(?:g|l|mol|m)|dl|h|hr|min|d|day|days|wk|%|kg|iu|m2)(?:[/*. ]|\^?-1|$))+"
)
_TRANSFORM = re.compile(r"(?i)(logit|log|ln)\b[ _]*(?:\((.*)\)|(\w.*))?")
_RESIDUAL = re.compile(r"(?i)err|ruv|resid|sigma|^eps|^(prop|add)(ortional|itive)?\b")
_COVARIATE = re.compile(r"(?i)\bon\b|~|^cov|eff(ect)?\b|\bexponent\b|_on_")


@dataclass(frozen=True)
class Reading:
    """A guess at what a comment means."""

    label: str
    unit: str | None
    transform: str | None


def _fields(comment: str) -> list[str]:
    text = _NUMBERING.sub("", _NO_LABEL.sub("", comment).strip("; "))
    text = re.sub(r"^\[([^\[\]]*)\]$", r"\1", text)
    fields = (_INITIAL_ESTIMATE.sub("", field.strip()) for field in text.split(";"))
    return [field for field in fields if field]


def caption_of(comment: str) -> str:
    """A comment as a label, with nothing interpreted: a logarithm is still called one.

    >>> caption_of("3. WT ON CL"), caption_of("[CL~WT]"), caption_of("[P]"), caption_of("1 : LKA ; [1/h] ; log")
    ('WT ON CL', 'CL~WT', '', 'LKA; [1/h]; log')
    >>> caption_of("24 h effect"), caption_of("--th3- CLWT"), caption_of("7 AGE~CL ()")
    ('24 h effect', 'CLWT', 'AGE~CL')
    >>> caption_of("3 CL (L/hr) - 3.5"), caption_of("lesion 2")
    ('CL (L/hr)', 'lesion 2')
    """
    return "; ".join(_fields(comment))[:120]


def key_of(comment: str) -> str:
    """What finds the same parameter in another run: the comment's first field, in lower case."""
    return next(iter(_fields(comment)), "").casefold()


def part_of(parameter: Parameter) -> Part | None:
    """The part of the model that a parameter belongs to, where its name or its comment tells."""
    text = caption_of(parameter.comment)
    if parameter.part or not text:
        return parameter.part
    if _RESIDUAL.search(text):
        return "residual"
    if _COVARIATE.search(text):
        return "covariate"
    return "structural"


def reading_of(comment: str) -> Reading:
    """A comment's label, with any unit and any name of a transform set apart.

    >>> reading_of("3 : LTVCL ; Clearance [L/h] ; log")
    Reading(label='LTVCL; Clearance', unit='L/h', transform='log')
    >>> reading_of("[LN(CL)]"), reading_of("IIV (CL)").unit
    (Reading(label='CL', unit=None, transform='log'), None)
    """
    labels, unit, transform = list[str](), None, None
    for field in _fields(comment):
        if found := _TRANSFORM.fullmatch(field):
            transform, field = found[1].lower().replace("ln", "log"), found[2] or found[3] or ""
        bracketed = _UNIT.search(field)
        if bracketed and (bracketed[1] is not None or _IS_UNIT.fullmatch(bracketed[2])):
            unit, field = (bracketed[1] or bracketed[2] or "").strip() or unit, field[: bracketed.start()]
        elif labels and _IS_UNIT.fullmatch(field):
            unit, field = field, ""
        labels.append(field)
    return Reading("; ".join(filter(None, labels)), unit, transform)
