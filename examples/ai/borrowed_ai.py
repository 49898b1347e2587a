"""networkx, python-chess and pathfinding think at once, unchanged, and the frames stay even.

None of them has a `yield`. Each call is a job with preempt=True, so it runs in the slack alone.
It needs `pip install networkx chess pathfinding`.

    python borrowed_ai.py [--record FILE | --play FILE]
"""

import argparse
from contextlib import nullcontext
from functools import partial

import chess
import networkx
from pathfinding.core.grid import Grid
from pathfinding.finder.a_star import AStarFinder

from evenframe import Loop, replay

WORTH = {chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9}
MATE_IN_TWO = "r2qkb1r/pp2nppp/3p4/2pNN1B1/2BnP3/3P4/PPP2PPP/R2bK2R w KQkq - 1 1"


def score(board: chess.Board, depth: int, low: int, high: int) -> int:
    """Alpha-beta, for the side that is to move."""
    if board.is_checkmate():
        return -1000 - depth
    if depth == 0:
        ahead = sum(
            worth * (len(board.pieces(kind, chess.WHITE)) - len(board.pieces(kind, chess.BLACK)))
            for kind, worth in WORTH.items()
        )
        return ahead if board.turn == chess.WHITE else -ahead
    for move in board.legal_moves:
        board.push(move)
        low = max(low, -score(board, depth - 1, -high, -low))
        board.pop()
        if low >= high:
            break
    return low


def best_move(position: str, depth: int) -> str:
    board = chess.Board(position)  # the search changes its board, so the job makes its own
    best, low = None, -9999
    for move in board.legal_moves:
        board.push(move)
        value = -score(board, depth - 1, -9999, -low)
        board.pop()
        if value > low:
            best, low = move, value
    return board.san(best) if best else "no move"


def cross_maze(maze: list[list[int]]) -> int:
    grid = Grid(matrix=maze)  # the finder marks its nodes, so the same holds here
    goal = grid.node(grid.width - 1, grid.height - 1)
    path, _ = AStarFinder().find_path(grid.node(0, 0), goal, grid)
    return len(path)


def make_maze(size: int) -> list[list[int]]:
    """Every tenth row is a wall, with a gap at one end and then at the other."""
    gaps = {y: size - 1 if y % 20 == 5 else 0 for y in range(5, size, 10)}
    return [[int(gaps.get(y, x) == x) for x in range(size)] for y in range(size)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Three libraries think in a loop's spare time.")
    parser.add_argument("--record", metavar="FILE")
    parser.add_argument("--play", metavar="FILE")
    options = parser.parse_args()

    roads, maze = networkx.grid_2d_graph(200, 200), make_maze(120)
    loop, answers = Loop(), []

    def say(words: str, answer: object) -> None:
        answers.append(answer)
        print(f"tick {loop.tick_count}: {words.format(answer)}")

    try:
        if options.play:
            session = replay.play(loop, options.play)
        else:
            session = replay.record(loop, options.record) if options.record else nullcontext()
        with session:
            for words, *call in (
                ("python-chess plays {}", best_move, MATE_IN_TWO, 3),
                ("networkx drives {} miles", networkx.astar_path_length, roads, (0, 0), (199, 199)),
                ("pathfinding walks {} cells", cross_maze, maze),
            ):
                loop.jobs.spawn(*call, preempt=True, on_done=partial(say, words))
            for frame in loop:
                for _ in frame.ticks():
                    if len(answers) == 3:
                        loop.stop()
    except (OSError, replay.RecordingError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
