"""Named pieces of work that run side by side."""

from collections.abc import Callable

from jaxfront.execution.devices import each_on_one_device

Steps = dict[str, Callable[[], object]]


def run_steps(steps: Steps, on_step: Callable[[str], None] | None = None) -> None:
    """Run all `steps`. `on_step` is told, on the caller's thread, the name of each as it starts to wait for it."""
    finished = each_on_one_device(list(steps.values()))
    for name in steps:
        if on_step is not None:
            on_step(name)
        next(finished)
