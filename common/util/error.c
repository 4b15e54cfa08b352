#include "common/util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

/* The arguments may point into err->message. */
static void compose(struct error *err, const char *cause, const char *format, va_list args)
{
	char text[sizeof(err->message)];
	int length = vsnprintf(text, sizeof(text), format, args);

	if (*cause && length >= 0 && (size_t)length < sizeof(text))
		snprintf(text + length, sizeof(text) - length, ": %s", cause);
	memcpy(err->message, text, sizeof(text));
}

void error_format(struct error *err, int code, const char *format, ...)
{
	va_list args;

	err->code = code;
	va_start(args, format);
	compose(err, "", format, args);
	va_end(args);
}

void error_format_errno(struct error *err, const char *format, ...)
{
	va_list args;

	err->code = errno ? errno : EIO;
	va_start(args, format);
	compose(err, strerror(err->code), format, args);
	va_end(args);
}

void error_format_prefix(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	compose(err, err->message, format, args);
	va_end(args);
}
