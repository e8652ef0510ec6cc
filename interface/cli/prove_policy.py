"""`privgame prove` on a saved policy."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from privgame.cli import output

if TYPE_CHECKING:
    from privgame.validation.proof.findings import FileClaim, Proof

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


def prove_policy(policy: str, as_json: bool) -> None:
    from privgame.saved.policies import load_statements
    from privgame.validation.proof.prover import prove

    statements, proofs = load_statements(policy), []
    with output.progress("proving") as advance:
        for statement in statements:
            proofs.append(prove(statement))
            advance(len(proofs), len(statements))
    passed = all(proofs)
    if as_json:
        users = [{"passed": each.passed, **asdict(each), "regret": each.regret} for each in proofs]
        output.print_json({"passed": passed, "users": users})
    else:
        _show(proofs)
    if not passed:
        raise typer.Exit(1)


def _show(proofs: "list[Proof]") -> None:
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
    _list("Proved:", (each.proved for each in proofs), _MEANINGS, len(proofs))
    _list("Not proved:", (each.not_proved for each in proofs), _OPEN_MEANINGS, len(proofs))
    reasons = [
        f"user {each.user!r}: {failure}" if each.user is not None else failure
        for each in proofs
        for failure in each.failures
    ]
    for caveat, count in Counter(caveat for each in proofs for caveat in each.caveats).items():
        whose = [each.user for each in proofs if count == 1 and caveat in each.caveats]
        reasons.append(f"user {whose[0]!r}: {caveat}" if whose and proofs[1:] else caveat)
    if failed := sum(not each.passed for each in proofs):
        left = ", ".join(dict.fromkeys(claim for each in proofs for claim in each.unsupported))
        reasons.append(f"The proof fails for {failed} of {len(proofs)} policies, on: {left}.")
    if reasons:
        output.say("\n" + "\n".join(reasons))


def _list(
    heading: str, claims: "Iterable[tuple[FileClaim, ...]]", meanings: dict[str, str], users: int
) -> None:
    counts = Counter(str(claim) for each in claims for claim in each)
    if counts:
        output.say(f"\n{heading}")
    for claim, meaning in meanings.items():
        if count := counts[claim]:
            share = "" if count == users else f" (for {count} of {users} policies)"
            output.say(f"  {meaning}{share}")
