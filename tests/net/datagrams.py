"""Datagrams read and made as docs/internals/wire-format.md says, with none of our code."""

import zlib

import msgspec

REPORT = ("players", "lineup", "position", "lead", "gone", "offset", "count")


def numbers(values):
    packed = bytearray()
    for value in values:
        while value > 127:
            packed.append(value & 127 | 128)
            value >>= 7
        packed.append(value)
    return bytes(packed)


def read_numbers(data, count):
    """Return some numbers, and the bytes after them."""
    values = []
    for _ in range(count):
        size = next(at for at, byte in enumerate(data) if byte < 128) + 1
        values.append(sum((byte & 127) << 7 * at for at, byte in enumerate(data[:size])))
        data = data[size:]
    return values, data


def sealed(content, version=3):
    body = b"EVF" + bytes([version]) + content
    return body + zlib.crc32(body).to_bytes(4)


def record(kind, payload=b""):
    length = numbers([len(payload)]) if len(payload) >= 15 else b""
    return bytes([kind << 4 | min(len(payload), 15)]) + length + payload


def fields(datagram):
    """Return the header and a report by their names, or an array by its positions."""
    header, message = read_numbers(datagram[4:-4], 3)
    found = dict(zip(("token", "serial", "heard"), header, strict=True))
    if message and message[0] < 64:
        values, rest = read_numbers(message, len(REPORT))
        have, data = read_numbers(rest, values[-1])
        return found | dict(zip(REPORT, values, strict=True)) | {"have": have, "data": data}
    return found | dict(enumerate(msgspec.msgpack.decode(message) if message else ()))


def changed(datagram, changes):
    parts = fields(datagram) | changes
    header = numbers(parts.pop(name) for name in ("token", "serial", "heard"))
    if "data" in parts:
        parts["count"] = len(parts["have"])
        return sealed(header + numbers([*map(parts.get, REPORT), *parts["have"]]) + parts["data"])
    return sealed(header + (msgspec.msgpack.encode([*parts.values()]) if parts else b""))


def mangled(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) or 1)
        some = rng.choice([b"", b"\0", b"\x7f", b"\xcf", rng.randbytes(1), rng.randbytes(5)])
        data[at : at + rng.choice([0, 1, 1, 1, 5])] = some
    return bytes(data)


def forged(rng, datagram):
    """Return a datagram that is wrong under a right checksum: garbled, or with an odd number."""
    if rng.random() < 0.5:
        header, message = read_numbers(datagram[4:-4], 3)
        return sealed(numbers(header) + mangled(rng, message))
    names = [name for name, value in fields(datagram).items() if type(value) is int]
    return changed(datagram, {rng.choice(names): rng.choice([0, 1, 2, 40, 2**31, 10**15, 2**62])})
