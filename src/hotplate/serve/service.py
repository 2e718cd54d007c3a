"""The parts of one server, put together."""

from hotplate import Caller, Gate, list_stacks
from hotplate.store import shared_place
from .ledger import Ledger, PostgreSQL, open_database
from .options import Options
from .work.jobs import Jobs
from .work.mirror import Mirror
from .work.runner import Runner

OPERATORS = frozenset({"admin", "service"})


class Service:
    def __init__(self, options: Options) -> None:
        self.options, self.gate = options, Gate(options.cloud)
        place = shared_place(options.state)
        list_stacks(cloud=self.gate.own, state=options.state)  # which says best what is wrong with a state
        database = open_database(place)
        self.ledger = Ledger(database, self.gate.identity)
        self.mirror = Mirror(self.ledger, options.state)
        runner = Runner(self.gate, self.ledger, self.mirror)
        self.is_operator = not OPERATORS.isdisjoint(self.gate.own.roles)
        self.serves_all = self.is_operator if options.all_projects is None else options.all_projects
        if isinstance(database, PostgreSQL):
            from .work.shared_jobs import SharedJobs

            self.jobs: Jobs = SharedJobs(runner, options.workers, self.share_of(options.workers), database)
        else:
            self.jobs = Jobs(runner, options.workers, self.share_of(options.workers))

    def share_of(self, threads: int) -> int:
        """How many one project may hold, so that it cannot keep out the others."""
        return max(1, threads * 3 // 4) if self.serves_all else threads

    def may_write(self, caller: Caller) -> bool:
        return not caller.roles.isdisjoint(role.lower() for role in self.options.write_roles)
