#include "daemon/store/snapshot.h"

#include <errno.h>
#include <utlist.h>

#include "daemon/util/files.h"

int snapshot_take(struct store *store, struct snapshot **out, struct error *err)
{
	CLEANUP(freep)
	struct stream_view *streams = calloc(store_stream_count(store), sizeof(*streams));
	CLEANUP(snapshot_freep)
	struct snapshot *snapshot = streams ? calloc(1, sizeof(*snapshot)) : NULL;

	if (!snapshot)
		return error_set(err, ENOMEM, "out of memory for reading the store");
	for (size_t i = 0; i < store_stream_count(store); i++) {
		streams[i] = store->streams[i].view;
		streams[i].fd = -1;
	}
	*snapshot = (struct snapshot){
		.dir = directory_open(store->dir, "."),
		.layout = store->layout,
		.cpus = store->cpus,
		.streams = TAKE(streams),
		.catalog.fd = -1,
		.ledger.fd = -1,
		.tasks.fd = -1,
		.store = store,
	};
	DL_APPEND(store->snapshots, snapshot);
	if (snapshot->dir < 0)
		return error_errno(err, "opening the store");
	for (size_t i = 0; i < store_stream_count(store); i++) {
		if (!stream_held_bytes(&store->streams[i]))
			continue;
		snapshot->streams[i].fd =
			openat(store->dir, store->streams[i].name, O_RDONLY | O_CLOEXEC);
		if (snapshot->streams[i].fd < 0)
			return error_errno(err, "opening the store");
	}
	if (journal_view_open(&snapshot->catalog, store->dir, STORE_CATALOG, err) < 0 ||
	    journal_view_open(&snapshot->ledger, store->dir, STORE_LEDGER, err) < 0 ||
	    journal_view_open(&snapshot->tasks, store->dir, STORE_TASKS, err) < 0)
		return error_result(err);
	*out = TAKE(snapshot);
	return 0;
}

void snapshot_free(struct snapshot *snapshot)
{
	struct store *store;

	if (!snapshot)
		return;
	store = snapshot->store;
	if (store)
		DL_DELETE(store->snapshots, snapshot);
	for (size_t i = 0; i < snapshot_stream_count(snapshot); i++) {
		if (store && store->streams[i].view.head > snapshot->streams[i].head)
			store_reclaim(store, &store->streams[i]);
		closep(&snapshot->streams[i].fd);
	}
	if (store)
		store_settle(store);
	closep(&snapshot->catalog.fd);
	closep(&snapshot->ledger.fd);
	closep(&snapshot->tasks.fd);
	closep(&snapshot->dir);
	free(snapshot->streams);
	free(snapshot);
}
