"""The result and the report that a live session leaves beside its recording."""

import json
from collections.abc import Sequence
from pathlib import Path

from eegprint.core.writing import whole_file
from eegprint.offline.findings import Findings
from eegprint.pipeline.pipeline import Pipeline
from eegprint.stream.xdf import RecordingReader, log


def findings_of(pipeline: Pipeline, recordings: Sequence[RecordingReader]) -> Findings:
    header = recordings[-1].header
    notes = [entry for recording in recordings for entry in recording.entries(log.NoteEntry)]
    details = {
        "Participant": header.participant,
        "Protocol": (header.protocol or {}).get("name"),
        "Seeds of the runs": ", ".join(str(run["seed"]) for run in (header.plan or {}).get("runs", ())),
        "Notes": "; ".join(f"{note.utc[11:19]} UTC {note.text}" for note in notes),
    }
    sources = [recording.path.name for recording in recordings]
    return Findings.of(pipeline, sources, details={label: text for label, text in details.items() if text})


def save(findings: Findings, recording: RecordingReader, result: Path) -> None:
    ended = next((entry.text for entry in recording.entries(log.EndEntry)), "The recording was cut short.")
    document = {"warnings": findings.warnings, **findings.to_dict()}
    document |= {"recording": str(recording.path), "ended": ended}
    if not result.exists():  # an analysis that was restarted may have got this far before
        with whole_file(result) as partial:
            partial.write_text(json.dumps(document, allow_nan=False), encoding="utf-8")
    findings.save(result.with_name(f"{result.stem}-report"))
