"""`privgame prove`."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from privgame.cli import output
from privgame.cli.options import Json
from privgame.models.errors import InputError

if TYPE_CHECKING:
    from privgame.validation.proof.findings import Proof
    from privgame.validation.proof.guards import GuardProof

_MEANINGS = {
    "actions": "every action of the user is allowed",
    "terms": "no argument of a curved term can leave its domain",
    "chances": "the chances of the moves are probabilities, wherever the bounds rest on that",
    "ends": "the game ends, wherever the bounds rest on that",
    "lower_bound": "the lower bound holds",
    "upper_bound": "the upper bound holds",
    "optimal": "the policy is optimal, as both bounds are within 1e-6 of the payoff's scale",
    "attacks": "the adversary's actions are allowed, and are best answers",
    "prices": "the prices follow from the values",
    "figures": "the other figures in the file are right",
}
# The word "optimal" is not printed for a policy that is not shown to deserve it.
_OPEN_MEANINGS = _MEANINGS | {"optimal": "no other policy does better"}
_FILE = typer.Argument(
    metavar="POLICY|GUARD", help="A file that solve, stage or protect saved with -o."
)
_LENGTH = "For a guard, the longest silence. [default: 200, or fewer with a clock]"


def prove(
    policy: Annotated[str, _FILE],
    length: Annotated[int | None, typer.Option(metavar="STEPS", help=_LENGTH)] = None,
    as_json: Json = False,
) -> None:
    """Prove a saved policy's bounds in interval arithmetic, or check a guard by Bayes' rule."""
    from privgame.saved import formats

    if formats.declared_format(policy) == formats.GUARD:
        from privgame.api.observing import prove_guard
        from privgame.saved.guards import load_guards

        proofs = _each(partial(prove_guard, length=length), load_guards(policy), "checking")
        derived = [
            {"largest_rise": each.largest_rise, "largest": each.largest and each.largest._asdict()}
            for each in proofs
        ]
        show: Callable[[Any], None] = _show_guards
    elif length is None:
        from privgame.saved.policies import POLICIES, statement_in
        from privgame.validation.proof import prover

        statements = [statement_in(each, policy) for each in POLICIES.entries(policy).values()]
        proofs = _each(prover.prove, statements, "proving")
        derived, show = [{"regret": each.regret} for each in proofs], _show_policies
    else:
        raise InputError(f"--length is for a guard, and {policy} is not a guard's file.")
    if as_json:
        pairs = zip(proofs, derived, strict=True)
        users = [{"passed": proof.passed, **vars(proof), **more} for proof, more in pairs]
        output.print_json({"passed": all(proofs), "users": users})
    else:
        show(proofs)
    if not all(proofs):
        raise typer.Exit(1)


def _each(check: Callable[[Any], object], subjects: Sequence[object], doing: str) -> list[Any]:
    proofs = []
    with output.progress(doing) as advance:
        for subject in subjects:
            proofs.append(check(subject))
            advance(len(proofs), len(subjects))
    return proofs


def _whose(user: str | None) -> str:
    return "" if user is None else f"user {user!r}: "


def _show_policies(proofs: "list[Proof]") -> None:
    from privgame.cli.display import bound_text

    output.print_table(
        ["user", "stated bound", "worse by at most", "others better by at most", "proved"],
        [
            (
                each.user,
                *map(bound_text, (each.stated_bound, each.shortfall, each.excess)),
                "NO" if not each.passed else "as claimed" if each.not_proved else "yes",
            )
            for each in proofs
        ],
    )
    for heading, meanings, counts in (
        ("Proved", _MEANINGS, Counter(str(c) for each in proofs for c in each.proved)),
        ("Not proved", _OPEN_MEANINGS, Counter(str(c) for each in proofs for c in each.not_proved)),
    ):
        if counts:
            output.say(f"\n{heading}:")
        for claim in filter(counts.get, meanings):
            share = f" (for {counts[claim]} of {len(proofs)} policies)"
            output.say(f"  {meanings[claim]}{share if counts[claim] < len(proofs) else ''}")
    reasons = [_whose(each.user) + failure for each in proofs for failure in each.failures]
    owners = {caveat: each.user for each in proofs for caveat in each.caveats}
    for caveat, count in Counter(caveat for each in proofs for caveat in each.caveats).items():
        is_singled_out = count == 1 and len(proofs) > 1
        reasons.append(_whose(owners[caveat]) + caveat if is_singled_out else caveat)
    if failed := sum(not each for each in proofs):
        left = ", ".join(dict.fromkeys(claim for each in proofs for claim in each.unsupported))
        reasons.append(f"The proof fails for {failed} of {len(proofs)} policies, on: {left}.")
    if reasons:
        output.say("\n" + "\n".join(reasons))


def _show_guards(proofs: "list[GuardProof]") -> None:
    output.print_table(
        ["user", "observers", "δ", "largest rise", "released", "holds"],
        [
            (
                *(each.user, f"{len(each.observers)} {each.observer}", f"{each.delta:g}"),
                *(f"{each.largest_rise:.9f}", each.released),
                "NO" if each.failures else "in part" if each.caveats else "yes",
            )
            for each in proofs
        ],
    )
    output.say()
    closest = max(proofs, key=lambda each: each.largest_rise - each.delta)
    if closest.largest:
        output.say(f"Closest to its limit: {_whose(closest.user)}{closest.largest}.")
    for each in proofs:
        for text in (*each.failures, *each.caveats, *each.remarks):
            output.say(_whose(each.user) + text)
    if failed := sum(not each for each in proofs):
        output.say(f"Not all is proved of {failed:,} of {len(proofs):,} guards.")
    else:
        output.say("In no record that was checked does an observer's belief rise by more than δ.")
    output.say(
        f"Every silence of up to {min(each.length for each in proofs):,} steps was checked. The "
        f"chance that a silence lasts longer is at most {max(each.longer for each in proofs):.2g}. "
        "See --length."
    )
