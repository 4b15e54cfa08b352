#include "client/save/live_line.h"

#include <stdarg.h>
#include <sys/ioctl.h>

/* There is one terminal. */
static int shown_width;

bool live_line_is_visible(void)
{
	/* A background job leaves the terminal alone. */
	return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

void live_line_show(const char *format, ...)
{
	struct winsize window = { 0 };
	char text[128];
	va_list args;

	if (!live_line_is_visible())
		return;
	va_start(args, format);

	int width = vsnprintf(text, sizeof(text), format, args);

	va_end(args);
	/* A line that wraps could not be replaced. */
	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
		width = MIN(width, window.ws_col - 1);
	fprintf(stderr, "\r%-*.*s", shown_width, width, text);
	shown_width = MAX(shown_width, width);
}

void live_line_clear(void)
{
	/* Two more, for the ^C that the terminal echoes. */
	if (shown_width > 0)
		fprintf(stderr, "\r%*s\r", TAKE_VALUE(shown_width, 0) + 2, "");
}
