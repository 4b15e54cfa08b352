"""usage: collect_saves.py MAX_BYTES. It does what collect-saves.c does, with python3-jeepney."""
import sys
from pathlib import Path

from jeepney import DBusAddress, MatchRule, message_bus, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

TRACER = DBusAddress("/org/ringtap/Tracer1", "org.ringtap.Tracer1", "org.ringtap.Tracer1")
OPTIONS = {"redact": ("b", True), "compression": ("s", "zstd"),
           "max_bytes": ("t", int(sys.argv[1]))}

bus = open_dbus_connection("SYSTEM", enable_fds=True)
saved = MatchRule(type="signal", interface=TRACER.interface, member="Saved")
with bus.filter(saved, bufsize=100) as signals:
    bus.send_and_get_reply(message_bus.AddMatch(saved))
    print("listening", flush=True)
    while True:
        _, save, _ = bus.recv_until_filtered(signals).body
        call = new_method_call(TRACER, "Fetch", "sa{sv}", (save, OPTIONS))
        with unwrap_msg(bus.send_and_get_reply(call))[0].to_file("rb") as trace:
            Path("partial").write_bytes(trace.read())
        Path("partial").rename(f"{Path(save).name}.dat.zst")
