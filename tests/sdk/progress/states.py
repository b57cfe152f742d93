"""The state of a study on this machine."""

from seedpod.progress.state import StudyState


def local_state(name, total, runs, news=()):
    return StudyState(
        name=name, namespace="", output="out", phase="Running", counts={"total": total}, runs=runs, news=news
    )
