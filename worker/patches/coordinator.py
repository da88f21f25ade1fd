"""How aiokafka reads and commits a group's offsets."""

from typing import Any

from aiokafka import errors
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.protocol.commit import OffsetFetchRequest


class Coordinator(GroupCoordinator):  # type: ignore[misc]
    """aiokafka takes "I am still loading" or "I am not the coordinator" for a group that has no
    offsets, and so would read a topic from its start after a broker restart. It also retries a
    commit to a deleted topic for ever, which holds up the rebalance.
    """

    async def _send_req(self, request: Any) -> Any:
        response = await super()._send_req(request)
        if isinstance(request, OffsetFetchRequest) and getattr(response, "error_code", None):
            error = errors.for_code(response.error_code)
            if error in (errors.NotCoordinatorError, errors.CoordinatorNotAvailableError):
                self.coordinator_dead()
            raise error(self.group_id)
        return response

    async def _do_commit_offsets(self, assignment: Any, offsets: Any) -> None:
        # A member that the group has dropped would commit as an outsider. Kafka accepts that
        # while the group is empty, and the group's offsets would go back.
        if self.generation < 0 and self._subscription.partitions_auto_assigned():
            raise errors.CommitFailedError
        try:
            await super()._do_commit_offsets(assignment, offsets)
        except errors.UnknownTopicOrPartitionError as error:
            raise errors.CommitFailedError from error
