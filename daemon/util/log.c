#include "daemon/util/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>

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
	/* Callers' text must not forge a line. */
	for (char *c = text; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = ' ';
	if (to_journal)
		fprintf(stderr, "<%d>%s\n", priority, text);
	else
		fprintf(stderr, "ringtapd: %s\n", text);
}
