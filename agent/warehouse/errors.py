"""What can go wrong with a query. Messages are already safe for the asker and the model."""

from agent.errors import TallyError


class QueryError(TallyError):
    """The query did not run, for a reason that the model can act on."""


class QueryRefused(QueryError):
    """The guard or the policy stopped the query before it reached the warehouse."""


class UnknownName(QueryError):
    """The query names a table or column that does not exist, or that the asker may not see."""


class QueryTimedOut(QueryError):
    """The query was cancelled at its time limit."""


class TooCostly(TallyError):
    """The planner expects the query to be heavier than its caller allows, so it was not run."""

    def __init__(self, cost: float) -> None:
        super().__init__("The query would be very heavy. Narrow it.")
        self.cost = cost


class WarehouseDown(TallyError):
    """The warehouse cannot be reached. Rewriting the query will not help."""
