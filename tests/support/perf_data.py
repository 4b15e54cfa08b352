"""perf.data that no machine here can record."""
import struct


def pipe(order):
    """Of a 32-bit machine: one file replaces a part of another, and the child inherits."""
    def record(kind, misc, layout, *values, ts=None):
        body = struct.pack(order + layout, *values)
        body += struct.pack(order + "IIQ", 5, 5, ts) if ts else b""
        return struct.pack(order + "IHH", kind, misc, 8 + len(body)) + body

    def mapping(ts, start, size, path):
        return record(1, 2, "IIQQQ16s", 5, 5, start, size, 0, path, ts=ts)

    def sample(ts, pid, *chain):
        return record(9, 2, f"QIIQQ{len(chain) + 1}Q", chain[0], pid, pid, ts, len(chain) + 1,
                      2**64 - 512, *chain)

    flags = b"\0\0\x04" if order == "<" else b"\0\0\x20"  # sample_id_all
    return (struct.pack(order + "QQ", 0x32454c4946524550, 16) +
            record(64, 0, "IIQQQQ24s", 1, 64, 0, 1, 1 | 2 | 4 | 32, 0, flags) +
            record(3, 0, "II8s", 5, 5, b"game", ts=1) + mapping(2, 0x8000, 0x3000, b"/old") +
            sample(30, 5, 0x9000, 0xa800) + sample(10, 5, 0x9000, 0x8800) +
            mapping(20, 0x9000, 0x1000, b"/new") + record(7, 0, "IIIIQ", 6, 5, 6, 5, 40, ts=40) +
            sample(50, 6, 0x9000, 0x7000) + record(2, 0, "QQ", 0, 7, ts=60))
