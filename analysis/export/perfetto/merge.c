/* Looks through another Perfetto file, whose packets are copied around ours as they are. */
#include <errno.h>
#include <fcntl.h>

#include "analysis/export/perfetto/internal.h"
#include "common/trace/pftrace.h"
#include "common/util/cli.h"

static void note_kinds(struct other_trace *other, struct span bundle)
{
	struct proto_field field, member;

	while (proto_next(&bundle, &field)) {
		if (field.number == BUNDLE_COMPACT_SCHED) {
			g_hash_table_add(other->kinds, GUINT_TO_POINTER(FTRACE_SCHED_SWITCH));
			g_hash_table_add(other->kinds, GUINT_TO_POINTER(FTRACE_SCHED_WAKING));
		}
		while (field.number == BUNDLE_EVENT && proto_next(&field.bytes, &member))
			if (member.type == WIRE_BYTES)
				g_hash_table_add(other->kinds, GUINT_TO_POINTER(member.number));
	}
}

static void note_packet(struct other_trace *other, struct span packet)
{
	struct proto_field field;

	while (proto_next(&packet, &field)) {
		if (field.number == PACKET_FTRACE_EVENTS)
			note_kinds(other, field.bytes);
		else if (field.number == PACKET_CLOCK_SNAPSHOT && !other->snapshot.length)
			other->snapshot = field.bytes;
		else if (field.number == PACKET_SYSTEM_INFO && !other->system_info.length)
			other->system_info = field.bytes;
	}
}

static struct pftrace_reader scan(struct other_trace *other, struct span file)
{
	struct pftrace_reader reader = { 0 };

	other->head = (struct span){ file.data, 0 };
	for (struct span rest = file, packet; pftrace_next(&reader, &rest, &packet);) {
		const bool had_snapshot = other->snapshot.length;

		note_packet(other, packet);
		if (!had_snapshot && other->snapshot.length)
			other->head.length = reader.size;
	}
	other->tail =
		(struct span){ file.data + other->head.length, reader.size - other->head.length };
	return reader;
}

int other_trace_open(struct other_trace *other, const char *path, struct error *err)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct pftrace_reader reader;
	struct error fault;
	size_t size;

	if (fd < 0)
		return error_errno(err, "opening %s", path);
	other->kinds = g_hash_table_new(NULL, NULL);
	other->file = g_mapped_file_new_from_fd(fd, false, NULL);
	if (!other->file)
		return error_set(err, EIO, "reading %s: it must be a regular file", path);

	size = g_mapped_file_get_length(other->file);
	reader = scan(other, (struct span){ g_mapped_file_get_contents(other->file) ?: "", size });
	/* Text that begins with a blank line can pass for one packet, but has no snapshot. */
	if (reader.size < size && !other->snapshot.length)
		return error_set(err, EINVAL, "%s is not an uncompressed Perfetto trace", path);
	if (pftrace_check(&reader, size, &fault) < 0)
		cli_warn("%s %s", path, fault.message);
	if (other_trace_has(other, FTRACE_SCHED_SWITCH))
		cli_warn("%s has scheduler events too: the CPU tracks show those", path);
	if (other_trace_has(other, FTRACE_PRINT))
		cli_warn("%s has markers too: the thread tracks show those", path);
	return 0;
}

void other_trace_deinit(struct other_trace *other)
{
	g_clear_pointer(&other->kinds, g_hash_table_unref);
	g_clear_pointer(&other->file, g_mapped_file_unref);
}

bool other_trace_has(const struct other_trace *other, uint32_t kind)
{
	return other->kinds && g_hash_table_contains(other->kinds, GUINT_TO_POINTER(kind));
}

uint64_t other_trace_clock(const struct other_trace *other, enum builtin_clock clock)
{
	struct span rest = other->snapshot;
	struct proto_field field;

	while (proto_next(&rest, &field))
		if (field.number == SNAPSHOT_CLOCK &&
		    proto_find(field.bytes, SNAPSHOT_CLOCK_ID).value == clock)
			return proto_find(field.bytes, SNAPSHOT_CLOCK_TIME).value;
	return 0;
}
