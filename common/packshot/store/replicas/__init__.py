"""A copy of the writer's store on another host: a snapshot, then the change log. The transport is the caller's.

The replica asks and the `Leader` answers, in JSON, a bounded piece at a time. The log says which products changed, and
the replica takes over their records as they are now. It builds its own index, with the writer's vocabulary.
"""

from packshot.store.replicas.follower import Follower, changes_behind
from packshot.store.replicas.leader import Leader, Mark, Message

__all__ = ["Follower", "Leader", "Mark", "Message", "changes_behind"]
