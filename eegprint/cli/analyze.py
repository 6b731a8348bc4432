"""`eegprint analyze`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eegprint.cli.options import analysis_options, json_option
from eegprint.cli.output import emit, summary, tell
from eegprint.cli.reading import reading_options

if TYPE_CHECKING:
    from eegprint.stream.files import Reading


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Folder for the HTML report.")
@click.option(
    "--epochs-out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="X-epo.fif",
    help="Save the cleaned epochs.",
)
@click.option("--remove-blinks", is_flag=True, help="Remove the blink component, found by ICA.")
@click.option("--components", type=click.IntRange(min=1), metavar="N", help="Analyse N spatial components.")
@reading_options
@analysis_options
@json_option
def command(
    files: tuple[Path, ...],
    out: Path | None,
    epochs_out: Path | None,
    remove_blinks: bool,
    components: int | None,
    reading: "Reading",
    changes: dict[str, Any],
    as_json: bool,
) -> None:
    """Analyse one participant. Several files are several runs."""
    from eegprint.offline.participant import analyze_files, write_epochs

    if epochs_out and epochs_out.exists():
        raise click.ClickException(f"{epochs_out} exists already. Choose another name for --epochs-out.")
    if epochs_out and not epochs_out.name.endswith((".fif", ".fif.gz")):
        raise click.ClickException("Give --epochs-out a name that ends in -epo.fif.")
    pipeline = analyze_files(
        files, changes, reading, remove_blinks=remove_blinks, components=components, progress=True
    )
    snapshot = pipeline.snapshot()
    if epochs_out:
        write_epochs(pipeline, epochs_out)
    if out:
        from eegprint.offline.report import write_report

        acquisition = pipeline.epocher.acquisition if pipeline.epocher else None
        sources = tuple(file.name for file in files)
        report = write_report(
            snapshot, out, sources=sources, acquisition=acquisition, outcomes=pipeline.outcomes
        )
        tell(f"Report: {report}")
    emit(snapshot.to_dict(), summary(snapshot), as_json)
