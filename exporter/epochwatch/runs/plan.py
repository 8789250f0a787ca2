"""How much of its plan a run has done."""

from epochwatch.events import Value
from epochwatch.events.log import Plan, Position, Scope

_NEARLY = 0.999  # Only a total that the log itself shows reached finishes a run.


class Share(Value, frozen=True):
    epochs: int | None  # As planned, and so are the steps.
    steps: int | None
    done: float | None


def share_of(plan: Plan, at: Position, usual_steps: float | None, *, epoch_over: bool) -> Share:
    spans_run = _spans_run(at, plan)
    made = at.step if spans_run else at.steps_done
    epochs = _unless_overtaken(plan.epochs, at.epoch)
    steps = _unless_overtaken((at.total if spans_run else None) or plan.steps, made)
    by_steps = made / steps if steps and made is not None else None
    if by_steps is not None and spans_run:
        done = 1 if (made or 0) + at.unlogged >= (steps or 0) else by_steps
    elif epochs and at.epoch is not None:
        done = _by_epochs(at, epochs, usual_steps, epoch_over)
    else:
        return Share(epochs, steps, by_steps and min(by_steps, _NEARLY))
    return Share(epochs, steps, _over_folds(done, plan.fold))


def _unless_overtaken(planned: int | None, reached: float | None) -> int | None:
    """A plan that the run has passed was some other number."""
    return planned if (reached or 0) <= (planned or 0) else None


def _by_epochs(at: Position, epochs: int, usual_steps: float | None, over: bool) -> float:
    done = at.epoch or 0 if at.fractional else at.nth_epoch - 1 + _within(at, usual_steps, over)
    return min(max(done, 0) / epochs, 1)


def _over_folds(done: float, fold: tuple[int, int] | None) -> float:
    return (fold[0] - 1 + done) / fold[1] if fold and fold[0] <= fold[1] else done


def _spans_run(at: Position, plan: Plan) -> bool:
    """Whether the step counts through the whole run."""
    if at.scope is not Scope.UNKNOWN:
        return at.scope is Scope.RUN
    # Where epochs are planned and none is named yet, this may be only the first.
    may_be_first = plan.epochs and at.total and at.total != plan.steps
    return at.fractional or (at.epoch is None and not may_be_first)


def _within(at: Position, usual_steps: float | None, over: bool) -> float:
    """The share of the present epoch."""
    if over:
        return 1
    made = 0 if at.epoch_base is None else max((at.step or 0) - at.epoch_base, 0)
    own_total = None if at.scope is Scope.RUN else at.total
    if not own_total and usual_steps and made >= usual_steps and at.scope is not Scope.UNKNOWN:
        return 1
    total = own_total or usual_steps
    return min(made / total, _NEARLY) if total else 0
