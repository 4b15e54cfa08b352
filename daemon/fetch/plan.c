#include "daemon/fetch/plan.h"

#include <errno.h>
#include <zstd.h>

#include "daemon/fetch/file_header.h"

enum {
	ZSTD_LEVEL = 1
};

int plan_make(struct plan *plan, struct subject *subject, uint64_t start_ns, struct error *err)
{
	const struct interval interval = { start_ns, subject->facts.interval.end_ns };

	*plan = (struct plan){ 0 };
	if (excerpt_take(&plan->excerpt, subject, interval, err) < 0 ||
	    plan_redaction_init(&plan->redaction, subject, &plan->excerpt, err) < 0)
		return error_result(err);

	struct redactor *redactor = plan->redaction.redactor;

	if (preamble_build(&plan->preamble, subject, &plan->excerpt,
			   redactor ? &redactor->dropped : NULL, err) < 0 ||
	    file_header_build(subject, &plan->excerpt, &plan->preamble, redactor, &plan->header,
			      &plan->header_size, err) < 0)
		return error_result(err);
	plan->size = plan->header_size;
	for (size_t i = 0; i < BUFFER_COUNT; i++)
		plan->size += plan->preamble.buffers[i].size;
	for (size_t i = 0; i < snapshot_stream_count(subject->snapshot); i++)
		plan->size += plan->excerpt.streams[i].pages * subject->snapshot->layout.size;
	return 0;
}

void plan_deinit(struct plan *plan)
{
	excerpt_deinit(&plan->excerpt);
	plan_redaction_deinit(&plan->redaction);
	preamble_deinit(&plan->preamble);
	free(plan->header);
	*plan = (struct plan){ 0 };
}

static int write_plain(const struct plan *plan, struct subject *subject, byte_sink *sink,
		       void *context, struct error *err)
{
	const uint32_t cpus = subject->snapshot->cpus;
	CLEANUP(page_filter_deinit)
	struct page_filter filter = { plan->redaction.redactor, sink, context };

	if (sink(context, plan->header, plan->header_size, err) < 0)
		return error_result(err);
	if (filter.redactor) {
		sink = page_filter_write;
		context = &filter;
	}
	for (size_t i = 0; i < snapshot_stream_count(subject->snapshot); i++) {
		const struct preamble_pages *first = &plan->preamble.buffers[i / cpus];

		if ((i % cpus == 0 && first->size &&
		     sink(context, first->bytes, first->size, err) < 0) ||
		    stream_excerpt_write(&plan->excerpt.streams[i], &subject->reader, sink, context,
					 err) < 0)
			return error_result(err);
	}
	return 0;
}

struct compressor {
	ZSTD_CCtx *zstd;
	uint8_t *output;
	byte_sink *sink;
	void *context;
};

static void compressor_deinit(struct compressor *compressor)
{
	ZSTD_freeCCtx(compressor->zstd);
	free(compressor->output);
}

static int run_zstd(struct compressor *compressor, ZSTD_inBuffer input, ZSTD_EndDirective directive,
		    struct error *err)
{
	size_t unflushed;

	do {
		ZSTD_outBuffer output = { compressor->output, ZSTD_CStreamOutSize(), 0 };

		unflushed = ZSTD_compressStream2(compressor->zstd, &output, &input, directive);
		if (ZSTD_isError(unflushed))
			return error_set(err, EIO, "compressing: %s", ZSTD_getErrorName(unflushed));
		if (compressor->sink(compressor->context, output.dst, output.pos, err) < 0)
			return error_result(err);
	} while (input.pos < input.size || (directive == ZSTD_e_end && unflushed));
	return 0;
}

static int compress_more(void *compressor, const void *data, size_t size, struct error *err)
{
	return run_zstd(compressor, (ZSTD_inBuffer){ data, size, 0 }, ZSTD_e_continue, err);
}

int plan_write(const struct plan *plan, struct subject *subject, bool compress, byte_sink *sink,
	       void *context, struct error *err)
{
	CLEANUP(compressor_deinit)
	struct compressor compressor = { .sink = sink, .context = context };

	if (!compress)
		return write_plain(plan, subject, sink, context, err);
	compressor.zstd = ZSTD_createCCtx();
	compressor.output = malloc(ZSTD_CStreamOutSize());
	if (!compressor.zstd || !compressor.output)
		return error_set(err, ENOMEM, "out of memory for compressing");
	ZSTD_CCtx_setParameter(compressor.zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(compressor.zstd, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setPledgedSrcSize(compressor.zstd, plan->size);
	return write_plain(plan, subject, compress_more, &compressor, err)
		       ?: run_zstd(&compressor, (ZSTD_inBuffer){ 0 }, ZSTD_e_end, err);
}
