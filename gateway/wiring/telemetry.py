"""Builds metrics and traces."""

from dataclasses import dataclass

from gateway.settings import revealed
from gateway.telemetry.metrics import Metrics
from gateway.telemetry.tally import Tally
from gateway.telemetry.tracer import STEP_SECONDS, Tracer
from gateway.wiring.core import Core
from gateway.wiring.proof import ProofParts


@dataclass(frozen=True)
class TelemetryParts:
    tally: Tally
    metrics: Metrics


def wire_telemetry(core: Core, proof: ProofParts) -> TelemetryParts:
    tally, tracer = Tally(), None
    core.background.spawn(tally.probe_lag())
    core.journal.onlookers.append(tally.note_insert)
    if url := revealed(core.settings.otlp_traces_url):
        tracer = Tracer(url, core.settings, core.journal.writer)
        core.background.every(STEP_SECONDS, tracer.step)
        core.background.at_stop(tracer.finish)
    for onlooker in (tally, tracer) if tracer else (tally,):
        core.path.onlookers.append(onlooker.note_answer)
        core.path.recorder.onlookers.append(onlooker.note_unparsed)
    return TelemetryParts(tally, Metrics(core, proof, tally, tracer))
