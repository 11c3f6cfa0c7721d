"""Make aiokafka notice that a request for committed offsets failed, as it does when a group's coordinator moves.

It would take the empty answer to mean that nothing was ever committed, and read from a partition's start or end.
"""

from typing import Any

from aiokafka.client import AIOKafkaClient
from aiokafka.errors import for_code
from aiokafka.protocol.commit import OffsetFetchRequest

_send = AIOKafkaClient.send


async def _checked_send(client: Any, node_id: int, request: Any, **options: Any) -> Any:
    response = await _send(client, node_id, request, **options)
    # From version 2 of the response, an error about the whole group is given once, and not for each partition.
    if isinstance(request, OffsetFetchRequest) and (code := getattr(response, "error_code", 0)):
        raise for_code(code)(request._consumer_group)
    return response


def report_failed_offset_fetches() -> None:
    AIOKafkaClient.send = _checked_send
