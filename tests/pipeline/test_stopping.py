from dataclasses import replace

import numpy as np
import pytest

from eegprint.core.learning import Prediction, PredictionLook
from eegprint.core.protocol import Stop, load_protocol
from eegprint.core.results import Result, Snapshot
from eegprint.core.settings import Settings
from eegprint.core.waves import ContrastResult, Wave
from eegprint.pipeline.stopping import reason_to_stop

UNDER_1_UV = Wave(("Fz",), np.zeros(1), np.full((1, 1), 2e-7), np.full((1, 1), 7e-7), (0, 0), (0, 0), ("Fz",))


def snapshot(p_value):
    contrasts = {"01-21": ContrastResult("01-21", True, p_value, UNDER_1_UV)}
    result = Result(Settings(), {"0": 300}, 300, {}, {}, np.zeros(1), contrasts=contrasts)
    looks = () if p_value is None else (PredictionLook(600, p_value / 50, 0.001),)
    return Snapshot(
        {"up": result, "down": replace(result, contrasts={})}, prediction=Prediction(looks, UNDER_1_UV)
    )


@pytest.mark.parametrize(
    ("rule", "p_value", "reason"),
    [
        ({}, 0.04, "prediction"),
        ({}, 0.06, None),
        ({"min_stimuli": 600}, 0.04, "prediction"),
        ({"min_stimuli": 601}, 0.04, None),
        ({"smallest_uv": 1}, 0.5, "bound"),
        ({"smallest_uv": 1}, 0.04, "prediction"),
        ({"smallest_uv": 0.8}, 0.5, None),
        ({"smallest_uv": 1}, None, None),
        ({"finding": "01-21", "condition": "up"}, 0.04, "01-21"),
        ({"finding": "01-21", "condition": "up", "smallest_uv": 1}, 0.5, "bound"),
        ({"finding": "01-21", "condition": "down"}, 0.04, None),
        ({"finding": "history", "condition": "up"}, 0.04, None),
    ],
)
def test_the_rule_is_met_by_its_own_finding_or_bound_after_the_minimum(rule, p_value, reason):
    protocol = load_protocol("reversal").changed(stop=Stop(**{"finding": "prediction"} | rule))
    assert reason_to_stop(protocol, snapshot(p_value)) == reason
    assert reason_to_stop(protocol, Snapshot()) is None
