"""Results that are still on the device, so that many kernel calls can share one trip to the host."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import jax

from jaxfront.execution import devices

Result = TypeVar("Result")


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Pending(Generic[Result]):
    """`finish(*parts)`, once the `parts` are on the host. They are pytrees of arrays and of other pending results."""

    finish: Callable[..., Result] = field(metadata={"static": True})
    parts: tuple[Any, ...] = ()

    def get(self) -> Result:
        """The result, in one trip."""
        result: Result = _finished(devices.fetch(self) if _on_device(self) else self)
        return result


def ready(result: Result) -> Pending[Result]:
    """A `result` that is on the host already."""
    return Pending(lambda: result)


def _on_device(tree: Any) -> bool:
    return any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(tree))


def _finished(tree: Any) -> Any:
    def finish(node: Any) -> Any:
        return node.finish(*_finished(node.parts)) if isinstance(node, Pending) else node

    return jax.tree.map(finish, tree, is_leaf=lambda node: isinstance(node, Pending))
