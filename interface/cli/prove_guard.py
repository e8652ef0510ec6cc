"""`privgame prove` on a saved guard."""

from typing import TYPE_CHECKING

import typer

from privgame.cli import output

if TYPE_CHECKING:
    from privgame.validation.proof.guards import GuardProof


def prove_guards(path: str, length: int | None, as_json: bool) -> None:
    from privgame.api.observing import prove_guard
    from privgame.saved.guards import load_guards

    guards, proofs = load_guards(path), []
    with output.progress("checking") as advance:
        for guard in guards:
            proofs.append(prove_guard(guard, length=length))
            advance(len(proofs), len(guards))
    if as_json:
        output.print_json({"passed": all(proofs), "users": list(map(_entry, proofs))})
    else:
        _show(proofs)
    if not all(proofs):
        raise typer.Exit(1)


def _entry(proof: "GuardProof") -> dict[str, object]:
    entry = {"passed": proof.passed, "largest_rise": proof.largest_rise, **vars(proof)}
    return entry | {"largest": proof.largest._asdict() if proof.largest else None}


def _show(proofs: "list[GuardProof]") -> None:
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

    def whose(proof: "GuardProof") -> str:
        return "" if proof.user is None else f"user {proof.user!r}: "

    closest = max(proofs, key=lambda each: each.largest_rise - each.delta)
    if closest.largest:
        output.say(f"Closest to its limit: {whose(closest)}{closest.largest}.")
    for each in proofs:
        for text in (*each.failures, *each.caveats, *each.remarks):
            output.say(whose(each) + text)
    if failed := sum(not each for each in proofs):
        output.say(f"Not all is proved of {failed:,} of {len(proofs):,} guards.")
    else:
        output.say("In no record that was checked does an observer's belief rise by more than δ.")
    length = min(each.length for each in proofs)
    output.say(
        f"Every silence of up to {length:,} steps was checked. The chance that a silence "
        f"lasts longer is at most {max(each.longer for each in proofs):.2g}. See --length."
    )
