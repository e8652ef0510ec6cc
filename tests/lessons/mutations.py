"""The slips that a student could make in a right answer, one at a time."""

import ast
import copy

OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div],
    ast.Div: [ast.Mult],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.LtE: [ast.GtE, ast.Eq],
    ast.GtE: [ast.LtE, ast.Eq],
    ast.Eq: [ast.LtE, ast.GtE],
    ast.Gt: [ast.Lt],
}
NAMES = {"min": "max", "max": "min", "maximize": "minimize", "Maximize": "Minimize"}


def slips(node):
    """What might stand in the place of one node."""
    match node:
        case ast.BinOp(left, operator, right):
            yield from (left, right)
            yield from (ast.BinOp(left, each(), right) for each in OPERATORS[type(operator)])
        case ast.Compare(left, [operator], rights):
            for each in OPERATORS.get(type(operator), ()):
                yield ast.Compare(left, [each()], rights)
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            yield ast.Constant(value + 1)
        case ast.Tuple([ast.Constant() as low, ast.Constant() as high]):  # bounds
            yield from (
                ast.Tuple(ends) for ends in ([ast.Constant(None), high], [low, ast.Constant(None)])
            )
        case ast.Name(name) if name in NAMES:
            yield ast.Name(NAMES[name])
        case ast.Attribute(owner, name) if name in NAMES:
            yield ast.Attribute(owner, NAMES[name])
        case ast.Call(ast.Name("abs" | "sorted"), [argument, *_]):
            yield argument
        case ast.IfExp(_, body, otherwise):
            yield from (body, otherwise)
        case ast.For() | ast.AugAssign() | ast.Assign([ast.Attribute()]):
            yield ast.Pass()


def mutations(answer):
    """Each mutated answer, under the name "before -> after"."""
    tree = ast.parse(answer)
    for place, node in enumerate(ast.walk(tree)):
        for slip in slips(node):
            mutant = copy.deepcopy(tree)
            target = list(ast.walk(mutant))[place]
            target.__class__ = type(slip)
            vars(target).update(vars(slip))
            before, after = ast.unparse(node), ast.unparse(slip)
            if before != after:
                yield f"{node.lineno}: {before} -> {after}", ast.unparse(mutant)
