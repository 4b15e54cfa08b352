/*
 * How a service attaches a trace to a report: it fetches the last 10 s of the background capture,
 * compressed and within a byte budget. Its user must be in the group ringtap.
 *
 *     cc -o fetch-recent fetch-recent.c $(pkg-config --cflags --libs libsystemd)
 *     ./fetch-recent 500000 >recent.dat.zst
 */
#include <err.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

static void copy(int from, int to)
{
	char bytes[65536];
	ssize_t count;

	while ((count = read(from, bytes, sizeof(bytes))) > 0)
		if (write(to, bytes, count) != count)
			err(1, "writing the trace");
	if (count < 0)
		err(1, "reading the trace");
}

int main(int argc, char **argv)
{
	sd_bus_error error = SD_BUS_ERROR_NULL;
	sd_bus_message *reply = NULL;
	sd_bus *bus = NULL;
	int trace, result;

	if (argc != 2)
		errx(2, "usage: fetch-recent MAX_BYTES >FILE.dat.zst");

	const uint64_t last_ms = 10000, max_bytes = strtoull(argv[1], NULL, 10);

	if ((result = sd_bus_open_system(&bus)) < 0)
		errx(1, "connecting to the bus: %s", strerror(-result));
	if (sd_bus_call_method(bus, "org.ringtap.Tracer1", "/org/ringtap/Tracer1",
			       "org.ringtap.Tracer1", "Fetch", &error, &reply, "sa{sv}",
			       "background", 3, "last_ms", "t", last_ms, "max_bytes", "t",
			       max_bytes, "compression", "s", "zstd") < 0)
		errx(1, "%s", error.message);

	/* The reply owns the pipe. */
	if ((result = sd_bus_message_read(reply, "h", &trace)) < 0)
		errx(1, "reading the reply: %s", strerror(-result));
	copy(trace, STDOUT_FILENO);

	sd_bus_message_unref(reply);
	sd_bus_unref(bus);
	return 0;
}
