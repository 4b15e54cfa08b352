/*
 * The file that `record` and `fetch` write. A trace arrives in one format; any other but .dat.zst
 * is made by ringtap-analysis from a raw file beside it, which is kept if that fails.
 */
#pragma once

#include <popt.h>
#include <stdint.h>
#include <zstd.h>

#include "common/trace/trace_format.h"
#include "common/util/output_file.h"
#include "common/util/string_list.h"

struct destination_options {
	char *path;
	char *format;
	int redact;
	/* For the converter. */
	char *symfs, *slice;
	int with_text;
};

enum {
	DESTINATION_OPTION_ROWS = 7
};

void destination_options_table(struct destination_options *options,
			       struct poptOption table[DESTINATION_OPTION_ROWS]);
void destination_options_deinit(struct destination_options *options);

/* Start from DESTINATION_INIT. */
struct destination {
	char *path;
	enum trace_format format;
	bool redact;
	struct string_list convert_options; /* as they were typed */
	struct output_file merge;           /* a Perfetto trace to join, if it is open */
	uint64_t received;                  /* bytes so far */
	uint64_t size; /* of the finished file; 0 if it went down a pipe unseen */
	/* Private. */
	struct output_file file;
	char *converter;
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *checker;
	bool inside_frame;
};

#define DESTINATION_INIT                                                                           \
	((struct destination){ .merge = OUTPUT_FILE_INIT, .file = OUTPUT_FILE_INIT })

/*
 * Settles the name and format; a failure is the user's mistake. Without a name, or given a folder,
 * the file is STEM-[HOST-]DATE-TIME in the format `usual`.
 */
int destination_choose(struct destination *destination, const struct destination_options *options,
		       const char *stem, const char *host, enum trace_format usual,
		       struct error *err);
/*
 * Finds out now whether saving will work. Data will come as `arriving`; `convert` sends it through
 * ringtap-analysis even if that is the format wanted.
 */
int destination_open(struct destination *destination, enum trace_format arriving, bool convert,
		     struct error *err);
int destination_write(struct destination *destination, const void *data, size_t size,
		      struct error *err);
/* After this the data is on the disk, perhaps in the raw file, and so is `merge`. */
int destination_commit(struct destination *destination, struct error *err);
/* Converts, where that is needed. */
int destination_finish(struct destination *destination, struct error *err);
void destination_deinit(struct destination *destination);

bool destination_is_standard_output(const struct destination *destination);
/* Opens `merge`, beside the raw file. */
int destination_open_merge(struct destination *destination, struct error *err);
/* Makes it and those above it, where they are missing. Fails unless it can be written to. */
int folder_make(const char *path, bool is_private, struct error *err);
/* Under sudo, hands a file that we made to the user who ran it. */
void give_to_caller(int fd);
