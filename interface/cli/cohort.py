"""How a command works through its users: where, what it keeps on the way, and what it reports."""

import logging
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Generic, NamedTuple, TypeVar

import typer

from privgame.cli import output
from privgame.models.errors import NOTHING_CAN_LEAK, InputError, PrivgameError, require

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from privgame.saved.checkpoints import Checkpoint

_SECONDS_TO_CONNECT = 10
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
        from privgame.solvers.processes import SpawnedPool

        if self.scheduler is not None:
            return _on_cluster(self.scheduler)
        return nullcontext() if self.jobs is None else SpawnedPool(self.jobs)


class Keeping(NamedTuple):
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
                self._checkpoint.path.unlink(missing_ok=True)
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
    from privgame.api.runner import Outcome, grouped, run_each
    from privgame.saved.checkpoints import Checkpoint

    checkpoint, outcomes = None, {}
    # A lone user leaves nothing to resume, and a pipe has no folder to keep it in.
    if keeping and len(pieces) != 1 and (keeping.output.is_file() or not keeping.output.exists()):
        checkpoint = Checkpoint(Path(f"{keeping.output}.checkpoint"))
        keys, kept = {user: keeping.key(user) for user in pieces}, checkpoint.read()
        for user in pieces:
            if old := kept.get(keys[user]):
                outcomes[user] = Outcome(keeping.decode(user, old["result"]), None, old["warnings"])
        if kept:
            changed = "" if outcomes else " The input or the settings have changed."
            output.note(
                f"Reused {len(outcomes):,} of {len(keys):,} users from {checkpoint.path}.{changed}"
            )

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

    heard = {user: outcomes[user].warnings for user in pieces}
    for user in never_sensitive:
        heard[user] = [text for text in heard[user] if text != NOTHING_CAN_LEAK]
    for line in grouped(heard, "User"):
        output.note(line, kind="warning")
    failures = {user: error for user in pieces if (error := outcomes[user].error)}
    results = {user: outcomes[user].result for user in pieces if user not in failures}
    cohort = Cohort(results, failures, checkpoint)
    if not results:
        cohort.finish()
    return cohort


@contextmanager
def _on_cluster(address: str) -> "Iterator[Executor]":
    """An executor on a Dask scheduler, which itself moves a dead worker's tasks to another."""
    distributed = require("distributed", "cluster")
    try:
        # A client that is given a malformed address hangs as it closes.
        distributed.comm.get_address_host(address)
    except (ValueError, RuntimeError):
        raise InputError(
            f"--scheduler takes an address such as tcp://127.0.0.1:8786, not {address!r:.60}."
        ) from None
    for logger in ("distributed", "distributed.client"):  # We report its failures, by user.
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from error
    with closing(client):
        if not client.nthreads():
            output.note(f"The scheduler has no worker yet. Waiting for `dask worker {address}`.")
        yield client.get_executor(pure=False)
