#include "daemon/util/log.h"

#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#include "common/util/terminal.h"

static bool to_journal;

void log_init(void)
{
	to_journal = getenv("JOURNAL_STREAM");
}

void log_message(int priority, const char *format, ...)
{
	char text[1200];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* Callers' text must neither forge a line nor steer a terminal. */
	for (char *c = text, *end = c + strlen(c); c < end;) {
		const size_t length = terminal_plain_length(c, end - c);

		if (!length)
			*c = ' ';
		c += MAX(length, 1);
	}
	if (to_journal)
		fprintf(stderr, "<%d>%s\n", priority, text);
	else
		fprintf(stderr, "ringtapd: %s\n", text);
}
