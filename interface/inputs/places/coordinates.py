"""TEMPORARY."""

from privgame.inputs.coordinates import *  # noqa: F403
