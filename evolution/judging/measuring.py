from django.db.models import Q

from evolution.judging.rubric import performance_of
from sessions.models import Run, TraceStep


def performance_of_run(run: Run) -> float:
    """Of a live run that has a summary, measured as a case's result is."""
    summary, in_tree = run.summary, Q(run=run) | Q(run__root=run)
    steps = TraceStep.objects.filter(in_tree, kind=TraceStep.Kind.MODEL, succeeded=True).count()
    return performance_of(summary.milliseconds, steps, summary.input_tokens + summary.output_tokens)
