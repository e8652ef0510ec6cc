"""Every command, in the order of the help."""

from privgame.cli import (
    audit,
    example,
    explain,
    export,
    infer,
    learn,
    lessons,
    protect,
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
    infer.infer,
    protect.protect,
    learn.learn,
    reproduce.reproduce,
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
