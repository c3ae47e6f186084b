"""How a run ended, in words for its tables and the findings."""

from pmxreport.data.runs.run import Run
from pmxreport.wording import sentences


def doubts(run: Run) -> str:
    """What puts a run's estimates in doubt, in its program's words. It is empty where nothing does."""
    said = f"{run.program.partition(' ')[0]} says “{'; '.join(run.cautions)}”." if run.cautions else None
    if run.converged is False:
        return sentences(
            "The estimation did not converge, so the estimates are where it stopped.", said, *run.remarks
        )
    untested = (
        f"Convergence is not shown: {run.converged}."
        if isinstance(run.converged, str) and run.program
        else None
    )
    return sentences(untested, said, *run.remarks)


def standing(run: Run) -> str:
    """A few words after a run's name, where it did not simply converge."""
    return " (did not converge)" if run.converged is False else ""


def in_plain_case(words: str) -> str:
    """NONMEM's capitals as a sentence has them.

    >>> in_plain_case("Failed; R MATRIX ALGORITHMICALLY SINGULAR")
    'Failed; R matrix algorithmically singular'
    """
    return opening(
        " ".join(word.lower() if word.isupper() and len(word) > 1 else word for word in words.split())
    )


def opening(words: str) -> str:
    return words[:1].upper() + words[1:]
