#include "daemon/sources/sampler/spaces.h"

#include <errno.h>
#include <uthash.h>

#include "daemon/helper/maps.h"
#include "daemon/sources/sampler/proc.h"
#include "daemon/tracefs/trace_clock.h"

enum {
	/* perf does not report munmap, so a JIT's ranges pile up. Past this they are read anew. */
	MAX_RANGES = 1 << 16
};

struct range {
	uint64_t start, end;
	uint64_t bias; /* an address plus this is an offset in the file */
	struct code_file *file;
	uint64_t inode; /* which a file that is known by its build id has not */
	bool asked;     /* for its build id */
};

enum space_state {
	SPACE_LIVE,
	SPACE_MAY_BE_GONE,
	SPACE_GONE,
};

struct address_space {
	int32_t tgid;
	enum space_state state;
	bool trusted;
	uint32_t count;
	struct range *ranges; /* sorted, and apart from each other */
	UT_hash_handle hh;
};

static struct address_space *find(const struct address_spaces *spaces, int32_t tgid)
{
	struct address_space *space;

	HASH_FIND_INT(spaces->table, &tgid, space);
	return space;
}

static struct address_space *find_or_add(struct address_spaces *spaces, int32_t tgid)
{
	struct address_space *space = find(spaces, tgid);

	if (space || !(space = calloc(1, sizeof(*space))))
		return space;
	space->tgid = tgid;
	space->state = SPACE_MAY_BE_GONE;
	HASH_ADD_INT(spaces->table, tgid, space);
	return space;
}

static void clear(struct address_space *space)
{
	while (space->count)
		code_file_drop(space->ranges[--space->count].file);
	free(TAKE(space->ranges));
}

/* The index of the first range that ends after `address`. */
static uint32_t search(const struct address_space *space, uint64_t address)
{
	uint32_t low = 0, high = space->count;

	while (low < high) {
		const uint32_t middle = low + (high - low) / 2;

		if (space->ranges[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The ranges that it overlaps keep what sticks out on either side. */
static void insert(struct address_space *space, struct range added)
{
	const uint32_t first = search(space, added.start);
	struct range *ranges = reallocarray(space->ranges, space->count + 2, sizeof(*ranges));
	uint32_t after = first, count = 0;
	struct range pieces[3];

	if (!ranges)
		return;
	space->ranges = ranges;
	while (after < space->count && ranges[after].start < added.end)
		after++;
	if (first < after && ranges[first].start < added.start) {
		pieces[count] = ranges[first];
		pieces[count++].end = added.start;
	}
	pieces[count++] = added;
	if (first < after && ranges[after - 1].end > added.end) {
		pieces[count] = ranges[after - 1];
		pieces[count++].start = added.end;
	}
	for (uint32_t i = 0; i < count; i++)
		code_file_hold(pieces[i].file);
	for (uint32_t i = first; i < after; i++)
		code_file_drop(ranges[i].file);
	memmove(ranges + first + count, ranges + after, (space->count - after) * sizeof(*ranges));
	memcpy(ranges + first, pieces, count * sizeof(*ranges));
	space->count = space->count - (after - first) + count;
}

static bool is_real_file(const char *path)
{
	static const char *const pretenders[] = { "//", "/memfd:", "/dev/", "/anon_hugepage",
						  "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(pretenders); i++)
		if (strncmp(path, pretenders[i], strlen(pretenders[i])) == 0)
			return strncmp(path, "/dev/shm/", strlen("/dev/shm/")) == 0;
	return *path == '/';
}

static void cut_deleted_mark(char *path)
{
	static const char mark[] = " (deleted)";
	const size_t length = strlen(path), mark_length = strlen(mark);

	if (length > mark_length && strcmp(path + length - mark_length, mark) == 0)
		path[length - mark_length] = '\0';
}

static void add_mapping(struct address_spaces *spaces, struct address_space *space,
			struct code_mapping *mapping)
{
	struct range range = { .start = mapping->start,
			       .end = mapping->end,
			       .bias = mapping->offset - mapping->start };
	struct file_identity identity = { 0 };
	const char *path = mapping->path;

	if (strcmp(path, MAPPING_VDSO) == 0) {
		range.bias = -mapping->start;
		/* The client names the vDSO after its own, which a 32-bit process does not share.
		 */
		if (sizeof(long) > sizeof(uint32_t) && mapping->end <= UINT32_MAX)
			path = "[vdso32]";
	} else if (is_real_file(path)) {
		identity = mapping->identity;
		range.inode = identity.inode;
		cut_deleted_mark(mapping->path);
	} else {
		range.bias = 0;
		path = MAPPING_ANONYMOUS;
		identity.generation = space->tgid; /* each process names its own */
	}
	range.file = code_files_get(spaces->files, &identity, path, mapping->seen_realtime_ns);
	if (range.file && range.start < range.end)
		insert(space, range);
}

/* What is known stays if the process has ended. */
static void read_anew(struct address_spaces *spaces, struct address_space *space, int32_t tid)
{
	CLEANUP(proc_maps_close) struct proc_maps maps = proc_maps_open(&spaces->worker, tid);
	struct maps_entry entry;

	for (bool is_first = true; proc_maps_next(&maps, &entry); is_first = false) {
		struct code_mapping mapping = { entry.start,  entry.end,
						entry.offset, { .inode = entry.inode },
						entry.path,   clock_now_ns(CLOCK_REALTIME) };

		if (is_first)
			clear(space);
		add_mapping(spaces, space, &mapping);
	}
	space->trusted = maps.error != EAGAIN;
	spaces->has_missed |= maps.error == EAGAIN;
}

void spaces_read(struct address_spaces *spaces, int32_t tgid, int32_t tid)
{
	struct address_space *space = tgid > 0 ? find_or_add(spaces, tgid) : NULL;

	if (!space || space->count)
		return;
	read_anew(spaces, space, tid);
	/* A leader that has exited shows nothing, though its other threads run on. */
	space->trusted = space->count > 0;
}

void spaces_map(struct address_spaces *spaces, int32_t tgid, struct code_mapping *mapping)
{
	struct address_space *space = find_or_add(spaces, tgid);

	if (space && space->count >= MAX_RANGES)
		space->trusted = false;
	else if (space)
		add_mapping(spaces, space, mapping);
}

static struct address_space *begin_anew(struct address_spaces *spaces, int32_t tgid)
{
	struct address_space *space = find_or_add(spaces, tgid);

	if (space) {
		clear(space);
		space->state = SPACE_MAY_BE_GONE;
	}
	return space;
}

void spaces_fork(struct address_spaces *spaces, int32_t parent, int32_t child)
{
	const struct address_space *from = find(spaces, parent);
	struct address_space *space = parent == child ? NULL : begin_anew(spaces, child);

	if (!space)
		return;
	if (from && from->count)
		space->ranges = calloc(from->count, sizeof(*space->ranges));
	for (; from && space->ranges && space->count < from->count; space->count++) {
		space->ranges[space->count] = from->ranges[space->count];
		code_file_hold(space->ranges[space->count].file);
	}
	space->trusted = from && space->ranges && from->trusted;
}

void spaces_exec(struct address_spaces *spaces, int32_t tgid)
{
	struct address_space *space = begin_anew(spaces, tgid);

	if (space)
		space->trusted = true;
}

void spaces_exit(struct address_spaces *spaces, int32_t tgid)
{
	struct address_space *space = find(spaces, tgid);

	if (space && space->state == SPACE_LIVE)
		space->state = SPACE_MAY_BE_GONE;
}

void spaces_distrust(struct address_spaces *spaces)
{
	for (struct address_space *space = spaces->table; space; space = space->hh.next) {
		space->trusted = false;
		space->state = SPACE_MAY_BE_GONE;
	}
}

void spaces_sweep(struct address_spaces *spaces)
{
	for (struct address_space *space = spaces->table, *next; space; space = next) {
		next = space->hh.next;
		if (space->state == SPACE_MAY_BE_GONE) {
			space->state = proc_is_running(space->tgid) ? SPACE_LIVE : SPACE_GONE;
		} else if (space->state == SPACE_GONE) {
			HASH_DEL(spaces->table, space);
			clear(space);
			free(space);
		}
	}
}

void spaces_deinit(struct address_spaces *spaces)
{
	struct address_space *space = spaces->table;

	worker_close(&spaces->worker);
	HASH_CLEAR(hh, spaces->table);
	while (space) {
		clear(space);
		free(TAKE_VALUE(space, space->hh.next));
	}
}

/* A build id holds on any machine and after the file has changed, so it is the better identity. */
static void ask_for_build_id(struct address_spaces *spaces, struct range *range, int32_t tid)
{
	const uint64_t inode = code_file_inode(range->file);
	struct file_identity identity = { 0 };
	struct code_file *file;

	range->asked = true;
	if (!inode || !proc_build_id(&spaces->worker, tid, range->start, inode, identity.build_id))
		return;
	file = code_files_get_as(spaces->files, range->file, &identity);
	if (!file)
		return;
	code_file_hold(file);
	code_file_drop(TAKE_VALUE(range->file, file));
}

static uint64_t call_site_of(struct address_spaces *spaces, const struct address_space *space,
			     const struct sample_place *place, uint64_t address)
{
	const uint32_t index = space ? search(space, address) : 0;
	struct range *range;
	uint32_t id;

	if (!space || index >= space->count || space->ranges[index].start > address)
		return frame_make(0, address);
	range = &space->ranges[index];
	if (!range->asked)
		ask_for_build_id(spaces, range, place->tid);
	id = code_files_mention(spaces->files, range->file, place);
	return frame_make(id, id ? address + range->bias : address);
}

static const struct address_space *sampled_space(struct address_spaces *spaces,
						 const struct sample_place *place)
{
	struct address_space *space = find_or_add(spaces, place->tgid);

	if (space && !space->trusted)
		read_anew(spaces, space, place->tid);
	return space;
}

bool spaces_list(struct address_spaces *spaces, const struct sample_place *place,
		 struct batch *batch, struct range_list *list)
{
	const struct address_space *space = sampled_space(spaces, place);
	struct range_list longer = *list;

	for (uint32_t i = 0; space && i < space->count; i++) {
		const struct range *range = &space->ranges[i];
		const char *path = code_file_path(range->file);
		const size_t size = strlen(path) + 1;

		if (longer.count == BATCH_RANGES || longer.path_bytes + size > BATCH_PATH_BYTES)
			return false;
		batch->ranges[longer.count++] =
			(struct batch_range){ range->start, range->end,
					      range->bias,  code_file_serial(range->file),
					      range->inode, longer.path_bytes };
		memcpy(batch->paths + longer.path_bytes, path, size);
		longer.path_bytes += size;
	}
	*list = longer;
	return true;
}

uint32_t spaces_translate(struct address_spaces *spaces, const struct sample_place *place,
			  const uint64_t *addresses, uint32_t count, uint64_t *sites)
{
	const struct address_space *space = count ? sampled_space(spaces, place) : NULL;

	for (uint32_t depth = 0; depth < count; depth++) {
		sites[depth] = call_site_of(spaces, space, place, addresses[depth]);
		/* A chain that leaves all code has gone astray, and holds the program's data. */
		if (depth > 0 && !frame_mapping(sites[depth]))
			return depth;
	}
	return count;
}
