"""Soccer on a grid, after Littman, "Markov games as a framework for multi-agent reinforcement
learning" (1994): a finite game from arrays, in which both players must randomise.

    privgame solve soccer.py:game

A attacks the right goal and B the left. Both pick a move at once, and a coin says whose is made
first. A player who runs into the other stays put, and loses the ball to that player.
"""

import itertools

import numpy as np
from scipy import sparse

import privgame as pg

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1), (0, 0)]  # up, down, left, right, stand
Cell = tuple[int, int]
Position = tuple[Cell, Cell, int]  # where A is, where B is, and who has the ball: 0 for A


def game(rows: int = 4, columns: int = 5, discount: float = 0.9) -> pg.StochasticGame:
    pitch = list(itertools.product(range(rows), range(columns)))
    start = ((rows // 2, 1), (rows // 2 - 1, columns - 2), 0)
    everywhere = [(a, b, ball) for a, b in itertools.permutations(pitch, 2) for ball in (0, 1)]
    number = {position: s for s, position in enumerate(dict.fromkeys([start, *everywhere]))}

    def play(position: Position, turns: list[tuple[int, Cell]]) -> Position | int:
        """The next position, or a goal: 1 for A, and -1 for B."""
        cells, ball = [position[0], position[1]], position[2]
        for player, (down, right) in turns:
            row, column = target = cells[player][0] + down, cells[player][1] + right
            if ball == player and column == (columns, -1)[player] and 0 < row < rows - 1:
                return (1, -1)[player]
            if target == cells[1 - player]:
                ball = 1 - player
            elif target in pitch:
                cells[player] = target
        return cells[0], cells[1], ball

    rewards = np.zeros((len(number), len(MOVES), len(MOVES)))
    transitions = sparse.lil_array((rewards.size, len(number)))
    for row, (position, a, b) in enumerate(itertools.product(number, MOVES, MOVES)):
        for turns in ([(0, a), (1, b)], [(1, b), (0, a)]):
            after = play(position, turns)
            if isinstance(after, int):  # A goal ends the game, so it has no next state.
                rewards.flat[row] += after / 2
            else:
                transitions[row, number[after]] += 1 / 2
    return pg.StochasticGame.from_arrays(rewards, transitions, discount)
