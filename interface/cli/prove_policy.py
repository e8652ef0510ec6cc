"""`privgame prove` on a saved policy."""

from dataclasses import asdict

import typer

from privgame.cli import output


def prove_policy(policy: str, as_json: bool) -> None:
    from privgame.cli.display import bound_text
    from privgame.saved.policies import load_statements
    from privgame.validation.proof import policies as proof

    statements, proofs = load_statements(policy), []
    with output.progress("proving") as advance:
        for statement in statements:
            proofs.append(proof.prove(statement))
            advance(len(proofs), len(statements))
    failed = [each for each in proofs if not each.passed]
    if as_json:
        users = [{"passed": each.passed, **asdict(each)} for each in proofs]
        output.print_json({"passed": not failed, "users": users})
    else:
        output.print_table(
            [
                "user",
                "stated bound",
                "earns at most this less",
                "none earns over this more",
                "proved",
            ],
            [
                (
                    each.user,
                    *map(bound_text, (each.stated_bound, each.shortfall, each.excess)),
                    "NO" if not each.passed else "in part" if each.caveats else "yes",
                )
                for each in proofs
            ],
        )
        output.say()
        for each in failed:
            for failure in each.failures:
                output.say(failure if each.user is None else f"user {each.user!r}: {failure}")
        caveats = dict.fromkeys(caveat for each in proofs for caveat in each.caveats)
        if failed:
            output.say(f"The proof fails for {len(failed)} of {len(proofs)} policies.")
        else:
            optimal = "" if caveats else ", and no policy earns more than the stated bound allows"
            output.say(
                "\n".join([f"Proved: the releases earn the stated values{optimal}.", *caveats])
            )
    if failed:
        raise typer.Exit(1)
