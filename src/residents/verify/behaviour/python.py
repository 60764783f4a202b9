"""Sets up the replay of Python functions."""

from residents.verify.behaviour.calls import ReplayJob


def prepare(job: ReplayJob) -> str:
    return "echo 'Python cannot be compared yet'; exit 1"
