"""Judges one promise over the trials of one condition, which makes a cell of a table."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from scipy.stats import binom, ttest_1samp

from support.promise_trials import FALSE_ALARM_RATE, Trial


@dataclass(frozen=True)
class Risks:
    """How often each promise may be broken, by the program's own account."""

    max_error: float = 0.05
    min_recall: float = 0.025
    interval: float = 0.05
    versus: float = 0.05
    # A cell fails if a promise that keeps to its risk would look this bad less often than this. Of
    # 40 trials, that allows 6 broken ones at a risk of 5%, and 4 at a risk of 2.5%.
    bad_luck: float = 0.01


RISKS = Risks()


class Outcome(Enum):
    """What became of a promise in one trial."""

    HELD = auto()
    BROKEN = auto()
    DECLINED = auto()
    DECLINED_IN_SILENCE = auto()


@dataclass(frozen=True)
class Cell:
    """An entry of a table, and whether it shows a fault."""

    text: str
    fails: bool = False


def held_if(is_true: bool) -> Outcome:
    return Outcome.HELD if is_true else Outcome.BROKEN


def declined(reason: str | None) -> Outcome:
    return Outcome.DECLINED if reason else Outcome.DECLINED_IN_SILENCE


def count(outcomes: list[Outcome], risk: float, note: str = "") -> Cell:
    """Count the outcomes, and test the broken ones against a one-sided binomial bound."""
    chance = binom.sf(outcomes.count(Outcome.BROKEN) - 1, len(outcomes), risk)
    fails = chance < RISKS.bad_luck or Outcome.DECLINED_IN_SILENCE in outcomes

    counts = []
    for outcome in Outcome:
        if outcome in outcomes:
            counts.append(f"{outcomes.count(outcome)} {outcome.name.lower().replace('_', ' ')}")

    text = ", ".join(counts)
    return Cell(f"{text} ({note})" if note else text, bool(fails))


def mean_share(shares: list[float]) -> str:
    return f"{np.mean(shares):.1%}" if shares else ""


def error_rows(trials: list[Trial], rate: float) -> list[Trial]:
    return [row for trial in trials for row in trial["max_error"] if row["max_error"] == rate]


def max_error(trials: list[Trial], rate: float) -> Cell:
    outcomes = []
    reviewed = []
    for row in error_rows(trials, rate):
        if row["threshold"] is None:
            outcomes.append(declined(row["reason"]))
            continue

        # There is no error rate when every picture was sent to review.
        outcomes.append(held_if((row["error"] or 0) <= rate))
        reviewed.append(1 - row["coverage"])

    return count(outcomes, RISKS.max_error, mean_share(reviewed))


def min_recall(trials: list[Trial], recall: float) -> Cell:
    outcomes = []
    reviewed = []
    for trial in trials:
        check = next(row for row in trial["min_recall"] if row["min_recall"] == recall)
        if not check["supported"]:
            outcomes.append(declined(check["reason"]))
            continue

        outcomes.append(held_if(check["caught"] >= recall))
        reviewed.append(check["marked"])

    return count(outcomes, RISKS.min_recall, mean_share(reviewed))


def false_alarms(trials: list[Trial]) -> Cell:
    """This promise is about the mean over training sets, so a one-sided t-test judges it."""
    shares = [trial["unfamiliar"] for trial in trials if not trial["unfamiliar_reason"]]
    declined_count = len(trials) - len(shares)

    parts = [f"{np.mean(shares):.2%} over {len(shares)}"] if shares else []
    if declined_count:
        parts.append(f"{declined_count} declined")

    if len(set(shares)) > 1:
        fails = ttest_1samp(shares, FALSE_ALARM_RATE, alternative="greater").pvalue < RISKS.bad_luck
    else:
        # Equal shares have no variance to test with, and a single one shows nothing.
        fails = len(shares) > 1 and shares[0] > FALSE_ALARM_RATE

    return Cell(", ".join(parts), bool(fails))


def interval(trials: list[Trial]) -> Cell:
    outcomes = []
    widths = []
    for trial in trials:
        low, high = trial["interval"]
        outcomes.append(held_if(low <= trial["accuracy"] <= high))
        widths.append(high - low)

    return count(outcomes, RISKS.interval, mean_share(widths))


def versus_equal(trials: list[Trial]) -> Cell:
    """The two models are equally accurate, so any claim that they differ is false."""
    outcomes = []
    for trial in trials:
        verdict = trial["versus_equal"]
        if verdict["too_few_to_tell"] and verdict["could_be_chance"]:
            outcomes.append(Outcome.DECLINED)
        else:
            outcomes.append(held_if(verdict["could_be_chance"]))

    return count(outcomes, RISKS.versus)


def found_worse(trials: list[Trial]) -> int:
    """Count the trials in which `--versus` told the clearly worse model from the good one."""
    verdicts = [trial["versus_worse"] for trial in trials]
    return sum(verdict["lead"] > 0 and not verdict["could_be_chance"] for verdict in verdicts)


def versus_worse(trials: list[Trial]) -> Cell:
    lead = mean_share([trial["versus_worse"]["lead"] for trial in trials])
    return Cell(f"{found_worse(trials)} found ({lead})")
