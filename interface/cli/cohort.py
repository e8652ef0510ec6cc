"""How a command works through its users: where, what it keeps on the way, and what it reports."""

import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar, cast

import typer

from privgame.cli import output
from privgame.models.errors import NOTHING_CAN_LEAK, InputError, PrivgameError

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from privgame.api.runner import Outcome
    from privgame.saved.checkpoints import Checkpoint

User = str | None
Result = TypeVar("Result")
_option = partial(typer.Option, rich_help_panel="Many users")
Users = Annotated[
    list[str] | None,
    _option("--user", metavar="NAME", help="Take only this user; repeat for more."),
]


@dataclass(frozen=True)
class Workers:
    """Where the users' work runs. With neither flag, it runs in this process."""

    jobs: Annotated[
        int | None, _option(min=1, metavar="N", help="Share the users among N processes.")
    ] = None
    scheduler: Annotated[
        str | None, _option(metavar="ADDRESS", help="Share the users over a Dask cluster.")
    ] = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.scheduler is not None:
            raise InputError("Give --jobs or --scheduler, not both.")

    def executor(self) -> "AbstractContextManager[Executor | None]":
        from privgame.api.executors import SpawnedPool, on_cluster

        if self.scheduler is not None:
            return on_cluster(self.scheduler, output.note)
        return nullcontext() if self.jobs is None else SpawnedPool(self.jobs)


@dataclass(frozen=True)
class Keeping:
    """How finished users are kept beside the file `output`, each under `key(user)`.

    `encode` and `decode` turn a result into plain data and back.
    """

    output: Path
    key: Callable[[User], str]
    encode: Callable[[Any], Any] = lambda result: result
    decode: Callable[[User, Any], Any] = lambda _, data: data


@dataclass(frozen=True)
class Cohort(Generic[Result]):
    """The users who finished and those who failed, each in the order given."""

    results: dict[User, Result]
    failures: dict[User, PrivgameError]
    _checkpoint: "Checkpoint | None"

    def failure_entries(self) -> dict[str, object]:
        entries = [{"user": user, "error": str(error)} for user, error in self.failures.items()]
        return {"failures": entries} if entries else {}

    def destination(self, path: Path) -> Path:
        """Where to save: results with gaps must not replace older ones."""
        if not (self.failures and (path.is_file() or path.is_dir())):
            return path
        partial = path.with_name(f"{path.stem}.partial{path.suffix}")
        output.note(f"Some users failed, so {path} is left as it was. The others go to {partial}.")
        return partial

    def finish(self) -> None:
        """Call when all is saved. It forgets the checkpoint, or names the failures and exits."""
        from privgame.api.runner import grouped

        if not self.failures:
            if self._checkpoint:
                self._checkpoint.remove()
            return
        for line in grouped({user: (str(each),) for user, each in self.failures.items()}, "User"):
            output.note(line, kind="error")
        if self.results:
            total = len(self.results) + len(self.failures)
            again = " Running this again retries only those." * bool(self._checkpoint)
            output.note(f"{len(self.failures):,} of {total:,} users failed.{again}")
        bad_input = all(isinstance(each, InputError) for each in self.failures.values())
        raise typer.Exit(2 if bad_input else 3)


def run_cohort(
    description: str | None,
    pieces: Mapping[User, Callable[[], Result]],
    workers: Workers,
    keeping: Keeping | None,
    never_sensitive: Collection[User] = (),
) -> Cohort[Result]:
    """Run each user's piece of work, and print the warnings. It exits if every user fails.

    `description` labels the count of users. Give None if the pieces show their own progress.
    """
    from privgame.api.runner import grouped, run_each
    from privgame.saved.checkpoints import Checkpoint

    # A lone user leaves nothing to resume, and a pipe has no folder to keep it in.
    if keeping and (len(pieces) == 1 or (keeping.output.exists() and not keeping.output.is_file())):
        keeping = None
    checkpoint = Checkpoint(Path(f"{keeping.output}.checkpoint")) if keeping else None
    keys = {user: keeping.key(user) for user in pieces} if keeping else {}
    outcomes = _resumed(checkpoint, keeping, keys) if checkpoint and keeping else {}

    left = {user: piece for user, piece in pieces.items() if user not in outcomes}
    # What a plug-in prints must not land among the results.
    with (
        workers.executor() as executor,
        output.progress(description) as advance,
        redirect_stdout(sys.stderr),
    ):
        for user, outcome in run_each(left, executor):
            outcomes[user] = outcome
            if checkpoint and keeping and outcome.error is None:
                record = {"result": keeping.encode(outcome.result), "warnings": outcome.warnings}
                checkpoint.add(keys[user], record)
            advance(len(outcomes), len(pieces))

    outcomes = {user: outcomes[user] for user in pieces}
    heard = {
        user: tuple(
            text
            for text in outcome.warnings
            if not (user in never_sensitive and text == NOTHING_CAN_LEAK)
        )
        for user, outcome in outcomes.items()
    }
    for line in grouped(heard, "User"):
        output.note(line, kind="warning")
    cohort = Cohort(
        {user: cast("Result", each.result) for user, each in outcomes.items() if not each.error},
        {user: each.error for user, each in outcomes.items() if each.error is not None},
        checkpoint,
    )
    if not cohort.results:
        cohort.finish()
    return cohort


def _resumed(
    checkpoint: "Checkpoint", keeping: Keeping, keys: dict[User, str]
) -> "dict[User, Outcome[Any]]":
    from privgame.api.runner import Outcome

    kept = checkpoint.read()
    outcomes = {
        user: Outcome(keeping.decode(user, kept[key]["result"]), None, (*kept[key]["warnings"],))
        for user, key in keys.items()
        if key in kept
    }
    if kept:
        changed = "" if outcomes else " The input or the settings have changed."
        output.note(
            f"Reused {len(outcomes):,} of {len(keys):,} users from {checkpoint.path}.{changed}"
        )
    return outcomes
