"""Moved."""

from privgame.cli.options import Sources as Sources
from privgame.cli.options import TraceOptions as TraceOptions
