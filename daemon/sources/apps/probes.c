#include "daemon/sources/apps/probes.h"

#include <errno.h>
#include <xxhash.h>

#include "daemon/sources/apps/arguments.h"

enum {
	MAX_PROBES = 512
};

static struct probe *add(struct probes *probes, const char *name)
{
	struct probe *probe = calloc(1, sizeof(*probe));

	if (!probe)
		return NULL;
	snprintf(probe->name, sizeof(probe->name), "%s", name);
	HASH_ADD_STR(probes->table, name, probe);
	return probe;
}

static void forget(struct probes *probes, struct probe *probe)
{
	HASH_DEL(probes->table, probe); /* NOLINT(clang-analyzer-unix.Malloc) */
	free(probe);
}

int probes_init(struct probes *probes, const char *instance_name, unsigned int kernel_word_bytes,
		struct error *err)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	*probes = (struct probes){ instance_name, kernel_word_bytes, uprobes_open(err),
				   .definer = WORKER_INIT };
	if (probes->definitions < 0)
		return error_result(err);
	uprobes_list(instance_name, &names);
	for (size_t i = 0; i < names.count; i++) {
		struct probe *probe = add(probes, names.items[i]);

		if (probe)
			probe->is_on = probe->may_block_unmount = true;
	}
	return 0;
}

void probes_deinit(struct probes *probes)
{
	while (probes->table)
		forget(probes, probes->table);
	worker_close(&probes->definer);
	closep(&probes->definitions);
}

static bool is_defined(const struct probes *probes, const char *name)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	uprobes_list(probes->instance_name, &names);
	return string_list_has(&names, name);
}

static int define(struct probes *probes, const char *name, struct probe_order *order,
		  struct error *err)
{
	const struct parcel request = { order, sizeof(*order), probes->definitions };

	probes->is_full = HASH_COUNT(probes->table) >= MAX_PROBES;
	if (probes->is_full)
		return error_set(err, ENOSPC, "a capture has at most %d probes", MAX_PROBES);
	snprintf(order->event, sizeof(order->event), "%s", strchr(name, ':') + 1);
	/* A worker that answered too late may have done it. */
	if (worker_ask(&probes->definer, OPERATION_DEFINE_PROBE, &request, &(struct parcel){ 0 },
		       err) < 0 &&
	    !is_defined(probes, name))
		return error_result(err);
	return 0;
}

int probes_use(struct probes *probes, const struct file_place *place,
	       const struct found_calls *found, size_t index, struct probe **out, struct error *err)
{
	const struct file_version *version = &found->version;
	const uint64_t identity[] = { version->device, version->inode, version->modified_ns,
				      found->offsets[index] };
	struct probe_order order = { *place, *version, .offset = found->offsets[index] };
	char name[PROBE_NAME_SIZE];
	struct probe *probe;

	uprobe_name(name, probes->instance_name, present_calls[index].event,
		    XXH3_64bits(identity, sizeof(identity)));
	HASH_FIND_STR(probes->table, name, probe);
	if (!probe &&
	    (arguments_describe(found, index, probes->kernel_word_bytes, &order, err) < 0 ||
	     define(probes, name, &order, err) < 0))
		return error_result(err);
	if (!probe && !(probe = add(probes, name)))
		return error_set(err, ENOMEM, "out of memory");
	probe->may_block_unmount = place->pid && found->may_be_unmounted;
	probe->users++;
	*out = probe;
	return 0;
}

bool probes_list_used(struct probes *probes, struct string_list *names)
{
	bool has_changed = false;
	size_t count = 0;

	for (struct probe *probe = probes->table; probe; probe = probe->hh.next) {
		has_changed |= probe->is_on != (probe->users > 0);
		probe->is_on = probe->users > 0;
		count += probe->is_on;
	}
	if (!has_changed && count == names->count)
		return false;
	string_list_clear(names);
	for (const struct probe *probe = probes->table; probe; probe = probe->hh.next)
		if (probe->is_on)
			string_list_add(names, probe->name);
	return true;
}

bool probes_need_pruning(const struct probes *probes, bool for_unmounting)
{
	for (const struct probe *probe = probes->table; probe; probe = probe->hh.next)
		if (!probe->is_on &&
		    (probes->is_full || (for_unmounting && probe->may_block_unmount)))
			return true;
	return false;
}

void probes_prune(struct probes *probes)
{
	struct probe *probe, *next;

	HASH_ITER (hh, probes->table, probe, next)
		if (!probe->is_on && uprobe_remove(probes->definitions, probe->name))
			forget(probes, probe);
	probes->is_full = false;
}
