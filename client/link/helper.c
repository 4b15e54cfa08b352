#include "client/link/helper.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <string.h>

enum {
	SHORT_COMMAND_MS = 60000
};

int helper_start(struct helper *helper, struct session *session,
		 const struct spawn_request *request, struct error *err)
{
	FILE **streams = helper->process.output;

	helper_deinit(helper);
	streams[0] = open_memstream(&helper->text[0], &helper->size[0]);
	streams[1] = open_memstream(&helper->text[1], &helper->size[1]);
	if (!streams[0] || !streams[1] || fflush(streams[0]) != 0 || fflush(streams[1]) != 0)
		return error_errno(err, "starting %s", request->argv[0]);
	return session_spawn(session, request, &helper->process, err);
}

int helper_run(struct helper *helper, struct session *session, const char *const *argv,
	       struct error *err)
{
	if (helper_start(helper, session, &(struct spawn_request){ .argv = argv }, err) < 0)
		return error_result(err);

	int result = session_wait(session, &helper->process, SHORT_COMMAND_MS, err);

	if (result != -ETIMEDOUT)
		return result;
	session_end(session, &helper->process, SIGKILL, SHORT_COMMAND_MS, err);
	return error_set(err, ETIMEDOUT, "%s gave no answer in a minute", argv[0]);
}

bool helper_is_running(const struct helper *helper)
{
	return helper->process.pid && !helper->process.exited;
}

int helper_error(const struct helper *helper, const char *name, struct error *err)
{
	/* An old adb mixes both streams into the first. */
	const char *text = helper->text[helper->size[1] ? 1 : 0] ?: "";
	const char *end = text + strlen(text), *line;

	while (end > text && isspace((unsigned char)end[-1]))
		end--;
	for (line = end; line > text && line[-1] != '\n';)
		line--;
	if (line == end)
		return error_set(err, EIO, "%s ended with status %d", name, helper->process.status);
	return error_set(err, EIO, "%s failed: %.*s", name, (int)MIN(end - line, 500), line);
}

void helper_deinit(struct helper *helper)
{
	fclosep(&helper->process.output[0]);
	fclosep(&helper->process.output[1]);
	free(helper->text[0]);
	free(helper->text[1]);
	*helper = (struct helper){ 0 };
}
