"""The budget for all the bytes that exchanges hold at one time."""

from gateway.server.errors import over_budget


class Budget:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0


class Lease:
    """One exchange's share."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._size = 0

    def resize(self, size: int) -> None:
        """Raises RejectedError if it would grow past the budget."""
        budget, growth = self._budget, size - self._size
        if growth > 0 and budget.used + growth > budget.limit:
            raise over_budget()
        budget.used += growth
        self._size = size
