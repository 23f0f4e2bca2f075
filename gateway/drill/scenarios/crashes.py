"""Faults of the gateway's own process and disk."""

import asyncio
import resource
import signal

from gateway.drill.rig.base import Node
from gateway.drill.scenarios.scene import Scene
from gateway.drill.waiting import until
from gateway.reconcile.reconciler import OWNER_LIFE_MS

CAN_FILL_DISK = hasattr(resource, "prlimit")
# Less than one record, and more than nothing, so that writes are torn.
FILE_BYTES_MAX = 300


async def killed_after(step: str, scene: Scene) -> None:
    node = scene.rig.nodes[0]
    node.switches.set(step)
    await until(f"the gateway to die after the {step}", lambda: node.has_died)
    if len(scene.rig.nodes) > 1:
        await scene.traffic.repeat_doubtful()
    await node.gateway.start()


async def gateway_frozen(scene: Scene) -> None:
    """It wakes in the middle of its orders, after the other has taken its accounts and given those up."""
    with scene.rig.nodes[0].frozen():
        await asyncio.sleep(OWNER_LIFE_MS / 1000 + 1.5)


async def disk_full(scene: Scene) -> None:
    node = scene.rig.nodes[0]
    usual = _limit_file_size(node, FILE_BYTES_MAX)
    await scene.sit_out("journal")
    _limit_file_size(node, usual)


async def disk_full_then_killed(scene: Scene) -> None:
    node = scene.rig.nodes[0]
    _limit_file_size(node, FILE_BYTES_MAX)
    await scene.sit_out("journal")
    await node.gateway.stop(signal.SIGKILL)
    await node.gateway.start()


def _limit_file_size(node: Node, size: int) -> int:
    """Returns the limit that it replaces."""
    usual, hard = resource.prlimit(node.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(node.pid, resource.RLIMIT_FSIZE, (size, hard))
    return usual
