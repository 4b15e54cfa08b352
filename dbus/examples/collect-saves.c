/*
 * A service that keeps each save of the background capture, to attach to a feedback report. As a
 * member of ringtap-feedback it gets them redacted. collect-saves.service runs it.
 *
 *     cc -o collect-saves collect-saves.c $(pkg-config --cflags --libs libsystemd)
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-bus.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define TRACER "org.ringtap.Tracer1"
#define OBJECT "/org/ringtap/Tracer1"

static int store(int trace, const char *name)
{
	const int file = open("partial", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	char bytes[65536], path[80];
	ssize_t count = -1;

	while (file >= 0 && (count = read(trace, bytes, sizeof(bytes))) > 0 &&
	       write(file, bytes, count) == count)
		continue;
	snprintf(path, sizeof(path), "%s.dat.zst", name);
	return file < 0 || close(file) < 0 || count != 0 ? -1 : rename("partial", path);
}

static int on_saved(sd_bus_message *signal, void *max_bytes, sd_bus_error *unused)
{
	sd_bus_error error = SD_BUS_ERROR_NULL;
	sd_bus_message *reply = NULL;
	const char *capture, *save;
	int trace;

	(void)unused;
	if (sd_bus_message_read(signal, "ss", &capture, &save) < 0)
		return 0;
	if (sd_bus_call_method(sd_bus_message_get_bus(signal), TRACER, OBJECT, TRACER, "Fetch",
			       &error, &reply, "sa{sv}", save, 3, "redact", "b", 1, "compression",
			       "s", "zstd", "max_bytes", "t", *(const uint64_t *)max_bytes) < 0)
		warnx("fetching %s: %s", save, error.message);
	else if (sd_bus_message_read(reply, "h", &trace) < 0 || store(trace, save) < 0)
		warn("storing %s", save);
	sd_bus_message_unref(reply); /* it owns the pipe */
	sd_bus_error_free(&error);
	return 0;
}

int main(int argc, char **argv)
{
	uint64_t max_bytes = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
	sd_bus *bus = NULL;
	int result;

	if (!max_bytes)
		errx(2, "usage: collect-saves MAX_BYTES");
	if ((result = sd_bus_open_system(&bus)) < 0 ||
	    (result = sd_bus_match_signal(bus, NULL, TRACER, OBJECT, TRACER, "Saved", on_saved,
					  &max_bytes)) < 0)
		errx(1, "connecting to the bus: %s", strerror(-result));
	sd_notify(0, "READY=1");
	while ((result = sd_bus_process(bus, NULL)) > 0 ||
	       (result == 0 && (result = sd_bus_wait(bus, UINT64_MAX)) >= 0))
		continue;
	errx(1, "the bus has gone: %s", strerror(-result));
}
