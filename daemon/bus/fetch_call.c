/* The Fetch method, whose call lasts until the last byte is in the pipe. */
#include <errno.h>
#include <inttypes.h>
#include <strings.h>
#include <utlist.h>

#include "daemon/bus/call.h"
#include "daemon/capture/quota.h"
#include "daemon/fetch/fetch.h"

const char *const fetch_option_keys[] = { "last_ms", "compression", "max_bytes", "redact", NULL };

static int read_option(const char *key, DBusMessageIter *value, struct fetch_request *request,
		       struct error *err)
{
	const char *text;
	bool redact;

	if (strcmp(key, "redact") == 0) {
		if (value_get_bool(value, &redact, err) < 0)
			return error_result(err);
		request->redaction = redact ? REDACT_ALL : request->redaction;
		return 0;
	}
	if (strcmp(key, "last_ms") == 0)
		return value_get_number(value, &request->last_ms, err);
	if (strcmp(key, "max_bytes") == 0)
		return value_get_number(value, &request->max_bytes, err);
	if (strcmp(key, "compression") != 0)
		return error_set(err, EINVAL,
				 "unknown option; those of Fetch are last_ms, compression, "
				 "max_bytes and redact");
	if (value_get_text(value, &text, err) < 0)
		return error_result(err);
	request->compress = strcasecmp(text, "zstd") == 0;
	if (!request->compress && strcasecmp(text, "none") != 0)
		return error_set(err, EINVAL, "'%.80s' is neither none nor zstd", text);
	return 0;
}

static int read_request(DBusMessageIter *dict, struct fetch_request *request, struct error *err)
{
	DBusMessageIter entries, value;
	const char *key;

	for (dict_enter(dict, &entries); dict_next(&entries, &key, &value);)
		if (read_option(key, &value, request, err) < 0)
			return error_prefix(err, "%.80s", key);
	return 0;
}

static int check_quota(const struct call *call, struct error *err)
{
	const uint64_t limit = quota_of(call->service->settings, call->caller.uid)->fetches;
	uint64_t count = 0;

	for (const struct call *each = call->service->fetches; each; each = each->next)
		count += each->caller.uid == call->caller.uid;
	if (count < limit)
		return 0;
	return error_set(err, EDQUOT,
			 "your quota is %" PRIu64 " open fetches; read one to its end, or close it",
			 limit);
}

static void on_answer(void *context, const struct fetch_report *report, const struct error *failure)
{
	static const struct error no_room = { ENOMEM,
					      "out of memory or descriptors for the reply" };
	struct call *call = context;
	struct dict_writer dict;

	if (failure ||
	    !dbus_message_iter_append_basic(&call->results, DBUS_TYPE_UNIX_FD, &report->pipe)) {
		call_answer(call, failure ?: &no_room);
		return;
	}
	dict_begin(&dict, &call->results);
	dict_put_u64(&dict, "start_ns", report->interval.start_ns);
	dict_put_u64(&dict, "end_ns", report->interval.end_ns);
	dict_put_u64(&dict, "events", report->tally.events);
	dict_put_u64(&dict, "lost", report->tally.lost);
	dict_put_u64(&dict, "evicted", report->tally.evicted);
	dict_put_texts(&dict, "gaps", &report->gaps);
	/* It may name a library in someone's home. */
	if (!call->caller.is_feedback)
		dict_put_texts(&dict, "missing", &call->missing);
	dict_put_bool(&dict, "redacted", report->is_redacted);
	dict_put_u64(&dict, "raw_size", report->raw_size);
	if (!report->is_compressed)
		dict_put_u64(&dict, "size", report->raw_size);
	call_answer(call, dict_end(&dict) ? NULL : &no_room);
}

static void on_ended(void *context)
{
	struct call *call = context;

	DL_DELETE(call->service->fetches, call);
	call_free(call);
}

int fetch_call_handle(struct call *call, struct error *err)
{
	struct service *service = call->service;
	const struct fetch_observer observer = { on_answer, on_ended, call };
	struct fetch_request request = { .reader_timeout_ms = service->settings->reader_timeout_ms,
					 .redaction = access_redaction(call->caller),
					 .policy_dir = service->settings->policy_dir };
	struct subject_facts facts;
	struct snapshot *snapshot;

	if (read_request(&call->arguments, &request, err) < 0 || check_quota(call, err) < 0 ||
	    capture_snapshot(call->capture, &snapshot, &facts, err) < 0 ||
	    fetch_start(service->loop, snapshot, &facts, &request, &observer, &call->fetch, err) <
		    0)
		return error_result(err);
	string_list_assign(&call->missing, capture_missing(call->capture));
	DL_APPEND(service->fetches, call);
	return CALL_GOES_ON;
}

void fetch_calls_abort(struct service *service)
{
	while (service->fetches)
		fetch_abort(service->fetches->fetch);
}
