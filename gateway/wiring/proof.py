"""Builds checkpoints, their copies and their verification."""

import asyncio
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from audit.copies import RESTORED
from audit.survey import Survey
from gateway.backup.restores import Restores
from gateway.proof import retention
from gateway.proof.checkpoints import Checkpoints
from gateway.proof.copier import Copier, to_folder, to_url
from gateway.proof.exporter import Exporter
from gateway.proof.losses import note_gaps
from gateway.proof.patrol import Patrol
from gateway.proof.prover import Prover
from gateway.proof.verifier import Verifier
from gateway.wiring.core import Core

# Start-up has more pressing work than old history.
FIRST_PATROL_SECONDS = 15


@dataclass(frozen=True)
class ProofParts:
    checkpoints: Checkpoints
    verifier: Verifier
    prover: Prover
    exporter: Exporter
    copiers: list[Copier]


async def wire_proof(core: Core) -> ProofParts:
    settings, background = core.settings, core.background
    # A long verification or export must not hold up signing, or a case file.
    quick, slow = Survey(core.around.clickhouse_url), Survey(core.around.clickhouse_url)
    is_alone = settings.clickhouse_url is None
    checkpoints = Checkpoints(
        core.install_id, core.database, core.vault, core.journal, quick, core.registrar, core.clock, is_alone
    )
    core.journal_watch.before_accepting.append(partial(note_gaps, core.database, quick))
    folder, url = await _folder_of_copies(core), settings.checkpoint_copy_url
    verifier = Verifier(checkpoints, slow, folder)
    copiers = [
        *([Copier(checkpoints, "folder", str(folder), to_folder)] if folder else []),
        *([Copier(checkpoints, "url", url.get_secret_value(), to_url)] if url else []),
    ]
    patrol = Patrol(verifier, core.database, core.clock.now())

    async def start_patrol() -> None:
        await asyncio.sleep(min(FIRST_PATROL_SECONDS, settings.verify_seconds))
        background.every(settings.verify_seconds, patrol.step)

    background.every(settings.checkpoint_seconds, checkpoints.step)
    background.at_close(checkpoints.finish)
    background.spawn(start_patrol())
    for copier in copiers:
        background.every(settings.checkpoint_copy_seconds, copier.step)
        background.at_close(copier.step)
    if settings.retention_years:
        background.every(
            retention.STEP_SECONDS, retention.Retention(checkpoints, slow, settings.retention_years).step
        )
    return ProofParts(checkpoints, verifier, Prover(checkpoints, quick), Exporter(checkpoints, slow), copiers)


async def _folder_of_copies(core: Core) -> Path | None:
    """A restored install signs the same numbers again, which among the old copies would spoil them all."""
    if (given := core.settings.checkpoint_copy_dir) is None:
        return None
    folder, restores = (
        given.expanduser().absolute(),
        await Restores(core.database, core.switchboard.board).all(),
    )
    return folder / f"{RESTORED}{restores[0].id}" if restores else folder
