/* Calls ListCaptures every 5 ms until its input closes, and prints each reply's nanoseconds. */
#include <dbus/dbus.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/programs/workload.h"

int main(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	DBusError error = DBUS_ERROR_INIT;
	DBusConnection *bus = dbus_bus_get(DBUS_BUS_SYSTEM, &error);

	if (!bus)
		errx(1, "%s", error.message);
	do {
		DBusMessage *call =
			dbus_message_new_method_call("org.ringtap.Tracer1", "/org/ringtap/Tracer1",
						     "org.ringtap.Tracer1", "ListCaptures");
		const uint64_t start_ns = monotonic_ns();
		DBusMessage *reply = dbus_connection_send_with_reply_and_block(
			bus, call, DBUS_TIMEOUT_USE_DEFAULT, &error);

		if (!reply)
			errx(1, "%s", error.message);
		printf("%" PRIu64 "\n", monotonic_ns() - start_ns);
		dbus_message_unref(call);
		dbus_message_unref(reply);
	} while (poll(&input, 1, 5) == 0);
	return 0;
}
