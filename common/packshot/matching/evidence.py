"""The numbers that confidence is computed from: a product's best examination, and how it does against its rivals."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

import cv2
import numpy as np

from packshot.arrays import Floats
from packshot.matching.examination import CENTRAL, GRID, Evidence, Examination, best_of, within
from packshot.matching.shortlist import Contender

_NOWHERE = np.zeros(GRID**2, np.float32)
_TIED = 0.8  # of a candidate's agreement
_NO_GAP = 0.15  # in correlation; two scans of one artwork stay within it
_SAME_COLOURS = 0.06  # of a pack
_MIN_AGREEMENT = 0.45  # for a tie; below it, differences come from the alignments


def weigh(
    contender: Contender, examined: Mapping[str, Sequence[Examination]], shortlisted: Iterable[Contender]
) -> Evidence:
    """`examined` has the examinations of each product in the running, this one included."""
    best = best_of(examined[contender.product_id])
    others = [each for product_id, each in examined.items() if product_id != contender.product_id]
    rivals = [best_of(each) for each in others]
    voted = [other for other in shortlisted if other.product_id != contender.product_id]
    ours = _highest(each.explains for each in examined[contender.product_id])
    theirs = _highest(each.explains for examinations in others for each in examinations)
    total = float(np.maximum(ours, theirs) @ CENTRAL) + 2

    def share(values: Floats) -> float:
        return float(values @ CENTRAL) / total

    # Candidates are told apart where one fits and the other does not.
    colour_lost = share(best.wrong_colour * _highest(rival.right_colour for rival in rivals))
    colour_won = share(best.right_colour * _highest(rival.wrong_colour for rival in rivals))
    print_lost, print_won = best.wrong_print * theirs, ours * _highest(rival.wrong_print for rival in rivals)
    return {
        **best.evidence,
        "explained": math.log(share(ours) * total + 2),
        "share explained": share(ours),
        "only it explains": share(np.maximum(ours - theirs - 0.2, 0)),
        "only rivals explain": share(np.maximum(theirs - ours - 0.2, 0)),
        "rivals explain too": share(np.minimum(ours, theirs)),
        "wrong colour where rivals fit": math.sqrt(colour_lost),
        "wrong print where rivals fit": math.sqrt(share(print_lost)),
        "worst print where rivals fit": float(print_lost.max()),
        "worst print of rivals": float(print_won.max()),
        "contest in colour": math.log((colour_won + 0.02) / (colour_lost + 0.02)),
        "contest in print": math.log((share(print_won) + 0.003) / (share(print_lost) + 0.003)),
        "closest duel": min((_duel(best, rival) for rival in rivals if are_tied(best, rival)), default=0),
        "support": math.log(min(contender.own, 15) + 0.1),
        "own share": contender.own / (contender.pooled + 0.1),
        "lead": _lead(contender.own, [other.own for other in voted]),
        "lead in votes": _lead(contender.votes, [other.votes for other in voted]),
    }


def are_tied(first: Examination, second: Examination) -> bool:
    lower, higher = sorted([first.evidence["agreement"], second.evidence["agreement"]])
    colours_apart = abs(first.evidence["other vivid colour"] - second.evidence["other vivid colour"])
    return lower >= max(_MIN_AGREEMENT, _TIED * higher) and colours_apart < _SAME_COLOURS


def are_twins(first: Examination, second: Examination) -> bool:
    """Whether the two fit the photo alike at every place, as one artwork under two products does."""
    return are_tied(first, second) and max(_widest_gaps(first, second)) < _NO_GAP


def _duel(ours: Examination, theirs: Examination) -> float:
    """Above 0 if ours fits better at the place where the two differ most, however small that is.

    Whatever is in the photo alone, such as a hand or glare, costs both the same, and cancels.
    """
    won, lost = _widest_gaps(ours, theirs)
    return within(math.log((won + 0.03) / (lost + 0.03)), -1.5, 1.5)


def _widest_gaps(ours: Examination, theirs: Examination) -> tuple[float, float]:
    lowest, highest, _, _ = cv2.minMaxLoc(cv2.blur((theirs.shortfall - ours.shortfall).reshape(GRID, GRID), (3, 3)))
    return max(highest, 0), max(-lowest, 0)


def _highest(maps: Iterable[Floats]) -> Floats:
    return reduce(np.maximum, maps, _NOWHERE)


def _lead(score: float, others: list[float]) -> float:
    return within(math.log((score + 0.1) / (max(others, default=0) + 0.1)), -3, 3)
