"""`eegprint group`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eegprint.cli.options import analysis_options, json_option
from eegprint.cli.output import emit, tell
from eegprint.cli.parallel_options import parallel_options
from eegprint.cli.reading import reading_options

if TYPE_CHECKING:
    from eegprint.offline.study import Study


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="eegprint-group",
    help="Folder for the report and the finished participants.",
)
@click.option("--exclude", multiple=True, metavar="PARTICIPANT", help="Leave out. Repeat for each.")
@click.option("--remove-blinks", is_flag=True, help="Remove each recording's blink component, found by ICA.")
@reading_options
@analysis_options
@parallel_options
@json_option
def command(folder: Path, out: Path, as_json: bool, **options: Any) -> None:
    """Analyse a study: a folder with a file or a subfolder for each participant, or a BIDS dataset."""
    from eegprint.offline.report.group import write_group_report
    from eegprint.offline.study import analyze_group

    study = analyze_group(folder, out, **options)
    report = write_group_report(study, out, folder.resolve().name)
    emit(study.to_dict() | {"report": str(report)}, _text(study), as_json)
    for one in study.excluded:
        tell(f"Excluded {f'{one.file} of ' if one.file else ''}{one.participant}: {one.reason}")
    tell(f"Report: {report}")


def _text(study: "Study") -> str:
    reused = sum(member.reused for member in study.members)
    label = "SIMULATED DATA. " if study.simulated else ""
    lines = [f"{label}{len(study.members)} participants, {reused} of them analysed earlier."]
    for condition, electrodes in study.conditions.items():
        lines += ["", *([f"{condition}:"] if condition else [])]
        width = max(map(len, electrodes))
        for name, one in electrodes.items():
            line = f"  {name:<{width}}  {one.verdict:<17}"
            if one.p_value is not None:
                alone = f"{one.verdicts.get('history', 0)} of {one.participants} with history alone"
                line += f"  p = {one.p_value:<8.2g}  {alone}; mode tree: {' '.join(one.mode_tree) or 'root'}"
            lines.append(line)
    for pair in study.differences:
        larger, smaller = (pair.first, pair.second) if pair.difference > 0 else (pair.second, pair.first)
        lines.append(
            f"At {pair.channel}, the history effect is larger in {larger} than in {smaller} (p = "
            f"{pair.p_value:.2g})."
        )
    if study.reproduction:
        lines.append("Note: the trees reproduce a published procedure, which finds structure in noise too.")
    return "\n".join([*lines, *(f"Note: {warning}" for warning in study.warnings)])
