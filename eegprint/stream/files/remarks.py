"""What an export's format has no field for, kept as lines of its comment: `eegprint NAME=VALUE`."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from eegprint.core.records import Condition, Course
from eegprint.core.settings import Settings
from eegprint.core.tree import ContextTree

SIMULATED = "Simulated by eegprint"
"""Written into exported files, so that they stay labelled."""


def as_remarks(facts: Mapping[str, Any]) -> list[str]:
    """A line for each fact that is not empty. Text stands as it is, and anything else is JSON."""
    return [
        f"eegprint {name}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in facts.items()
        if value
    ]


def read_remarks(comment: str | None) -> dict[str, str]:
    return dict(re.findall(r"^eegprint (\w+)=(.*?)\s*$", comment or "", re.MULTILINE))


def of_settings(settings: Settings) -> dict[str, Any]:
    """Bad channels are left to the export's own list of them."""
    values = settings.model_dump(mode="json", exclude={"bads"})
    return {"values": values, "given": sorted(settings.model_fields_set & set(values))}


def settings_in(remarks: Mapping[str, str]) -> Settings | None:
    return Settings.restored(**json.loads(remarks["settings"])) if "settings" in remarks else None


def of_conditions(conditions: Iterable[Condition]) -> list[dict[str, Any]]:
    return [asdict(condition) for condition in conditions]


def conditions_in(remarks: Mapping[str, str]) -> list[Condition]:
    return [
        Condition(one["name"], ContextTree(**one["tree"]), one["sounds"])
        for one in json.loads(remarks.get("conditions", "[]"))
    ]


def of_course(course: Course, seconds: float) -> dict[str, Any]:
    return asdict(course) | {"seconds": seconds}


def course_in(remarks: Mapping[str, str], seconds: float) -> Course | None:
    """None also if the recording has another length by now, since it was cropped or joined to others."""
    stored = json.loads(remarks.get("course", "{}"))
    if not stored or abs(stored["seconds"] - seconds) > 1:
        return None
    return Course.from_dict(stored)
