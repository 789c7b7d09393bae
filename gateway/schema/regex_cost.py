"""Upper bounds on the work that a regex engine can spend on a pattern."""

from typing import NamedTuple

from .regex import UNBOUNDED, Anchor, Chars, Choice, Look, Repeat, Term


class Size(NamedTuple):
    atoms: int  # with counted repeats written out
    bulk: int
    threads: int  # how many atoms can be in play at once, given a single starting point
    shortest: int
    longest: int
    looks: bool = False
    scan: int = 0  # the most text that one step of a backtracking engine can read
    rescans: bool = False  # whether such a step sits in a loop that needs no backtracking


def size_of(term: Term) -> Size:
    match term:
        case Chars():
            return Size(1, term.bulk, 1, 1, 1, scan=1)
        case Anchor():
            return Size(0, 1, 0, 0, 0)
        case Look():
            return size_of(term.body)._replace(shortest=0, looks=True)
        case Repeat():
            return _repeat_size(size_of(term.body), term.least, term.most)
        case Choice():
            return _choice_size([_sequence_size(branch) for branch in term.branches])


def _repeat_size(body: Size, least: int, most: int) -> Size:
    copies = max(1, least if most == UNBOUNDED else most)
    atoms, longest = body.atoms * copies, min(body.longest * most, UNBOUNDED)
    threads = body.threads if body.shortest == body.longest or most == 1 else atoms
    scan = body.scan if body.looks else longest
    rescans = body.rescans or (body.looks and most > 1)
    return Size(atoms, body.bulk * copies, threads, body.shortest * least, longest, body.looks, scan, rescans)


def _sequence_size(terms: tuple[Term, ...]) -> Size:
    total = Size(0, 1, 0, 0, 0)
    for part in map(size_of, terms):
        one_start = total.shortest == total.longest
        total = Size(
            total.atoms + part.atoms,
            total.bulk + part.bulk,
            max(total.threads, part.threads) if one_start else total.threads + part.atoms,
            total.shortest + part.shortest,
            total.longest + part.longest,
            total.looks or part.looks,
            total.scan + part.scan,
            total.rescans or part.rescans,
        )
    return total


def _choice_size(branches: list[Size]) -> Size:
    atoms, bulk, threads, shortest, longest, looks, scan, rescans = zip(*branches, strict=True)
    return Size(
        sum(atoms), sum(bulk), sum(threads), min(shortest), max(longest), any(looks), max(scan), any(rescans)
    )


def backtracking_steps(term: Term, length: int) -> tuple[int, int]:
    """The steps to try every way of matching at one position in a text this long, and the number of ways."""
    match term:
        case Look():
            return backtracking_steps(term.body, length)[0] + 1, 1
        case Repeat():
            steps, ways = backtracking_steps(term.body, length)
            rounds = min(term.most, max(term.least, length + 1))
            paths = rounds if ways == 1 else min(2 * ways ** min(rounds, 40), UNBOUNDED)
            return steps * paths + 1, max(1, rounds - term.least + 1) if ways == 1 else paths
        case Choice():
            branches = [_sequence_steps(branch, length) for branch in term.branches]
            return sum(steps for steps, _ in branches), sum(ways for _, ways in branches)
    return 1, 1


def _sequence_steps(terms: tuple[Term, ...], length: int) -> tuple[int, int]:
    total, paths = 1, 1
    for term in terms:
        steps, ways = backtracking_steps(term, length)
        total, paths = min(total + paths * steps, UNBOUNDED), min(paths * ways, UNBOUNDED)
    return total, paths
