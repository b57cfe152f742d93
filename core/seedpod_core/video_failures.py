"""How failed videos are reported, which is the same on this machine and on a cluster."""

from collections.abc import Mapping, Sequence

from seedpod_core.errors import InputError, SeedpodError

_NAMED_RUNS = 8


def describe_failed_videos(errors: Mapping[str, str]) -> str:
    """The runs whose video failed, and the first one's error. `errors` is by run, and not empty."""
    first_run, first_error = next(iter(errors.items()))
    if len(errors) == 1:
        return f"The video of {first_run} failed: {first_error}"
    named = ", ".join(list(errors)[:_NAMED_RUNS])
    others = f" and {len(errors) - _NAMED_RUNS} more" if len(errors) > _NAMED_RUNS else ""
    return f"The videos of {named}{others} failed. {first_run}: {first_error}"


class VideosFailedError(SeedpodError):
    """Some of the runs that were to be rendered have no video."""

    def __init__(self, message: str, videos: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.videos = list(videos)
        """Where the other runs' videos are."""


class VideosRefusedError(VideosFailedError, InputError):
    """The same, when bad input is the cause of every failure."""
