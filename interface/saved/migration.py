"""An entry of a policy file of version 1 or 2, in the form of version 3.

It has not been validated yet. What does not have its old form is left alone, to be refused by name.
"""

from privgame.saved.form_schema import Json


def migrated(entry: Json) -> Json:
    """An entry no longer has a version of its own, and a sigmoid is one kind of term."""
    entry = dict(entry)
    if entry.get("version") == 2:
        del entry["version"]
    match entry:
        case {"kind": "stage", "stage": stage}:
            entry["stage"] = _stage(stage)
        case {"game": {"stages": list(stages)} as game}:
            entry["game"] = {**game, "stages": list(map(_stage, stages))}
    return entry


def _stage(stage: object) -> object:
    match stage:
        case {"sigmoids": list(sigmoids), **rest} if "terms" not in rest:
            return {**rest, "terms": list(map(_term, sigmoids))}
    return stage


def _term(sigmoid: object) -> object:
    match sigmoid:
        case {"steepness": theta, "inflection": eta, "offset": offset, "terms": x, **rest}:
            function = {"kind": "sigmoid", "steepness": theta, "inflection": eta}
            return {"function": function, "arguments": [{"offset": offset, "x": x}], **rest}
    return sigmoid
