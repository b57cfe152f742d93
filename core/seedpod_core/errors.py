"""The errors that reach users as one message, with no traceback of seedpod's own."""


class SeedpodError(Exception):
    """Something failed. The message says what, where, and what to do next."""

    exit_status = 1


class InputError(SeedpodError):
    """The input is wrong, so trying again unchanged cannot help."""

    exit_status = 2


def out_of_memory(cause: BaseException) -> SeedpodError:
    """The error to show for an allocation that failed."""
    detail = str(cause).strip().partition("\n")[0][:200]
    return SeedpodError(
        f"memory ran out{f' ({detail})' if detail else ''}. In training, the most is taken by environment.count, "
        "ppo.rolloutSteps, the batch size, sac.bufferSize and the sizes in `network`. Lower them, or use more memory."
    )
