"""CAIRN_TEST_LONG=1 plays 20,000 steps, and CAIRN_TEST_SEED picks other histories."""

import shutil

import pytest
from support import LONG, OUTER_ENV
from team_model import Team

pytestmark = pytest.mark.slow

FIRST_SEED = 1000 * int(OUTER_ENV.get("CAIRN_TEST_SEED", 1))
HISTORIES, STEPS = (80, 250) if LONG else (2, 60)


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + HISTORIES))
def test_nothing_is_lost_and_nothing_leaves_unasked(world, seed):
    Team(world, seed).play(STEPS)
    shutil.rmtree(world.root)
