"""Edits the task list of an .om that omc wrote, to plant faults in it."""

import struct

from atc_like import take_varint, varint

TYPE, STREAM, EVENT = 2, 10, 11
RECORD, WAIT = 1, 2


def decode(data):
    """The (number, value) pairs of a message that has only varints and bytes."""
    fields, at = [], 0
    while at < len(data):
        tag, at = take_varint(data, at)
        value, at = take_varint(data, at)
        if tag & 7 == 2:
            value, at = data[at:at + value], at + value
        fields.append((tag >> 3, value))
    return fields


def encode(fields):
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int)
                    else varint(number << 3 | 2) + varint(len(value)) + value for number, value in fields)


def with_tasks(data, edit):
    """`edit` maps the tasks, as dicts from field number to value, to the new ones. They are the last partition."""
    count, = struct.unpack_from("<I", data, 256)
    size_at = 256 + 24 * count
    start = len(data) - struct.unpack_from("<Q", data, size_at)[0]
    fields = decode(data[start:])
    tasks = edit([dict(decode(value)) for number, value in fields if number == 10])
    payload = encode([(10, encode(task.items())) for task in tasks] + [field for field in fields if field[0] != 10])
    edited = bytearray(data[:start] + payload)
    struct.pack_into("<Q", edited, 184, len(edited) - 256)
    struct.pack_into("<Q", edited, size_at, len(payload))
    return bytes(edited)


def without_event(event, types=(RECORD, WAIT)):
    return lambda tasks: [task for task in tasks if not (task.get(TYPE) in types and task.get(EVENT, 0) == event)]
