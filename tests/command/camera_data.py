"""Reads MP4 boxes and MPEG-TS packets, and adds to them what cameras do."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def boxes(data: bytes, start: int = 0, end: int | None = None) -> Iterator[tuple[bytes, int, int]]:
    """The type, start and end of each MP4 box."""
    while start + 8 <= (end or len(data)):
        size, kind = struct.unpack_from(">I4s", data, start)
        if size < 8:
            return
        yield kind, start, start + size
        start += size


def find_box(data: bytes, path: str) -> list[tuple[int, int]]:
    """The start and end of the first box along the path, and of each box around it."""
    found, start, end = [], 0, len(data)
    for name in path.encode().split(b"/"):
        start, end = next((a, b) for kind, a, b in boxes(data, start, end) if kind == name)
        found.append((start, end))
        start += 8
    return found


def box(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(body), kind) + body


def edit_box(data: bytes, path: str, change: Any) -> bytes:
    """Replaces a box's body by change(body). The box must lie after the media."""
    *parents, (start, end) = find_box(data, path)
    new = box(data[start + 4 : start + 8], change(data[start + 8 : end]))
    result = bytearray(data[:start] + new + data[end:])
    for a, b in parents:
        struct.pack_into(">I", result, a, b - a + len(new) - (end - start))
    return bytes(result)


def chunk_offset_fields(data: bytes) -> Iterator[int]:
    for kind, start, end in boxes(data, find_box(data, "moov")[0][0] + 8):
        if kind == b"trak":
            first, last = find_box(data[start:end], "trak/mdia/minf/stbl/stco")[-1]
            yield from range(start + first + 16, start + last, 4)


def viofo_fix(second: int) -> bytes:
    """Time, date, hemispheres, position in degrees and minutes, speed and course."""
    return struct.pack(
        "<6I4s4f", 8, 7, second, 24, 3, 11, b"ANE", 5230 + second / 100, 1324, 20, 90
    )


def novatek_block(payload: bytes, size: int = 0x1000) -> bytes:
    return box(
        b"free", (b"GPS " + struct.pack("<I", len(payload)) + payload).ljust(size - 8, b"\0")
    )


def add_novatek(path: Path, blocks: list[bytes], index: Any = lambda entries: entries) -> None:
    """Sets the blocks among the media of an MP4 whose moov comes last, and lists them in it."""
    data = bytearray(path.read_bytes())
    ((mdat, mdat_end),) = find_box(data, "mdat")
    offsets = {
        field: struct.unpack_from(">I", data, field)[0] for field in chunk_offset_fields(data)
    }
    chunks = sorted(offsets.values())
    places = [chunks[(i + 1) * len(chunks) // (len(blocks) + 1)] for i in range(len(blocks))]
    for field, offset in offsets.items():
        moved = sum(len(b) for place, b in zip(places, blocks, strict=True) if place <= offset)
        struct.pack_into(">I", data, field, offset + moved)
    entries, moved = [], 0
    for place, block in zip(places, blocks, strict=True):
        data[place + moved : place + moved] = block
        entries.append((place + moved, len(block)))
        moved += len(block)
    struct.pack_into(">I", data, mdat, mdat_end - mdat + moved)
    listed = b"".join(struct.pack(">II", *entry) for entry in index(entries))
    gps_box = box(b"gps ", struct.pack(">II", 0x101, len(entries)) + listed)
    tracks = find_box(data, "moov/udta")[-1][0] - find_box(data, "moov")[0][0] - 8
    path.write_bytes(
        edit_box(bytes(data), "moov", lambda body: body[:tracks] + gps_box + body[tracks:])
    )


def novatek_blocks(path: Path) -> list[bytes]:
    data = path.read_bytes()
    start, end = find_box(data, "moov/gps ")[-1]
    return [data[at : at + size] for at, size in struct.iter_unpack(">II", data[start + 16 : end])]


def rotate(path: Path, degrees: int) -> None:
    a, b = {90: (0, 1), 180: (-1, 0), 270: (0, -1)}[degrees]
    matrix = struct.pack(">9i", a << 16, b << 16, 0, -b << 16, a << 16, 0, 0, 0, 1 << 30)
    data = edit_box(
        path.read_bytes(), "moov/trak/tkhd", lambda body: body[:40] + matrix + body[76:]
    )
    path.write_bytes(data)


def add_data_track(path: Path, kind: bytes, samples: list[bytes]) -> None:
    """Adds a second of timed metadata, as GoPros and phones write, in an mdat of its own."""
    data = path.read_bytes()
    moov = find_box(data, "moov")[0][0]
    count = len(samples)

    def full(name: bytes, layout: str, *values: Any) -> bytes:
        return box(name, struct.pack(">4x" + layout, *values))

    tables = (
        box(b"stsd", struct.pack(">4xI", 1) + box(kind, struct.pack(">6xH4x", 1)))
        + full(b"stts", "3I", 1, count, 1)
        + full(b"stsc", "4I", 1, 1, count, 1)
        + full(b"stsz", f"4xI{count}I", count, *map(len, samples))
        + full(b"stco", "2I", 1, moov + 8)
    )
    media = (
        full(b"mdhd", "8xIIH2x", count, count, 0x55C4)
        + full(b"hdlr", "4x4s12x10s", b"meta", b"Telemetry")
        + box(b"minf", full(b"nmhd", "") + box(b"stbl", tables))
    )
    matrix = (1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
    header = full(b"tkhd", "8xI4xI16x9I8x", 9, 1000, *matrix)
    data = edit_box(data, "moov", lambda body: body + box(b"trak", header + box(b"mdia", media)))
    path.write_bytes(data[:moov] + box(b"mdat", b"".join(samples)) + data[moov:])


def gpmf_fix(latitude: float) -> bytes:
    def entry(key: bytes, kind: bytes, size: int, body: bytes) -> bytes:
        return struct.pack(">4scBH", key, kind, size, len(body) // size) + body

    scale = entry(b"SCAL", b"l", 4, struct.pack(">5i", 10**7, 10**7, 1000, 1000, 100))
    fix = entry(b"GPS5", b"l", 20, struct.pack(">5i", int(latitude * 1e7), 134000000, 1, 2, 3))
    return entry(b"DEVC", b"\0", 1, entry(b"STRM", b"\0", 1, scale + fix))


def add_hidden_gps(path: Path) -> None:
    """Adds packets on a PID that no table lists, as Viofo's MPEG-TS has."""
    data = path.read_bytes()
    packets = [data[at : at + 188] for at in range(0, len(data), 188)]
    for second in range(3):
        header = bytes([0x47, 0x43, 0x00, 0x10 | second])
        payload = b"\0\0\1\xbf\0\xb2" + viofo_fix(second)
        packets.insert((second + 1) * len(packets) // 4, (header + payload).ljust(188, b"\0"))
    path.write_bytes(b"".join(packets))


def ts_packets(path: Path, pid: int) -> list[bytes]:
    data = path.read_bytes()
    packets = (data[at : at + 188] for at in range(0, len(data), 188))
    return [packet for packet in packets if int.from_bytes(packet[1:3]) & 0x1FFF == pid]
