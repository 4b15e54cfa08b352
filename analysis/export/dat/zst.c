#include <errno.h>
#include <zstd.h>

#include "analysis/export/export.h"

struct compressor {
	ZSTD_CCtx *context;
	FILE *out;
};

static bool compress(struct compressor *compressor, const void *data, size_t size,
		     ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = { data, size, 0 };
	size_t left;

	do {
		char packed[64 << 10];
		ZSTD_outBuffer out = { packed, sizeof(packed), 0 };

		left = ZSTD_compressStream2(compressor->context, &out, &in, directive);
		if (ZSTD_isError(left) || fwrite(packed, 1, out.pos, compressor->out) != out.pos)
			return false;
	} while (directive == ZSTD_e_end ? left > 0 : in.pos < in.size);
	return true;
}

static ssize_t compressor_write(void *cookie, const char *data, size_t size)
{
	return compress(cookie, data, size, ZSTD_e_continue) ? (ssize_t)size : 0;
}

int export_dat_zst(struct trace *trace, const struct export_options *options, FILE *out,
		   struct error *err)
{
	struct compressor compressor = { ZSTD_createCCtx(), out };
	CLEANUP(fclosep)
	FILE *plain =
		fopencookie(&compressor, "w", (cookie_io_functions_t){ .write = compressor_write });
	int result = plain && compressor.context ? 0 : error_set(err, ENOMEM, "out of memory");

	if (result == 0) {
		setbuf(plain, NULL);
		ZSTD_CCtx_setParameter(compressor.context, ZSTD_c_checksumFlag, 1);
		result = export_dat(trace, options, plain, err);
	}
	if (result == 0 && (ferror(plain) || !compress(&compressor, "", 0, ZSTD_e_end)))
		result = error_set(err, EIO, "compressing failed");
	ZSTD_freeCCtx(compressor.context);
	return result;
}
