"""Every command, in the order of the help."""

from privgame.cli import (
    audit,
    example,
    explain,
    export,
    learn,
    lessons,
    places,
    prove,
    reproduce,
    sanitize,
    solve,
    solvers,
    stage,
    verify,
)

COMMANDS = (
    stage.stage,
    solve.solve,
    learn.learn,
    reproduce.reproduce,
    places.places,
    example.example,
    verify.verify,
    prove.prove,
    audit.audit,
    solvers.solvers,
    solvers.conform,
    export.export,
    explain.explain,
    lessons.lessons,
    sanitize.sanitize,
)
