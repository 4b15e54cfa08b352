#include "daemon/pack/packer.h"

#include <errno.h>
#include <zstd.h>

struct packer {
	uint8_t *body;
	size_t capacity;
};

struct packer *packer_new(void)
{
	return calloc(1, sizeof(struct packer));
}

void packer_free(struct packer *packer)
{
	if (!packer)
		return;
	free(packer->body);
	free(packer);
}

int packer_pack(struct packer *packer, const struct page_layout *layout, const uint8_t *pages,
		uint32_t count, const struct pack_observer *observer, struct packed *out,
		struct error *err)
{
	const size_t raw = (size_t)count * layout->size, bound = ZSTD_compressBound(raw);

	if (bound > packer->capacity) {
		free(packer->body);
		packer->body = malloc(bound);
		packer->capacity = packer->body ? bound : 0;
		if (!packer->body)
			return error_set(err, ENOMEM, "out of memory");
	}
	*out = (struct packed){ .method = PACK_ZSTD, .body = packer->body };
	for (uint32_t i = 0; i < count; i++) {
		struct page_reader reader;
		struct page_event event;

		page_reader_init(&reader, layout, pages + (size_t)i * layout->size);
		while (page_reader_next(&reader, &event)) {
			if (out->events++ == 0)
				out->first_ts = event.ts;
			out->last_ts = event.ts;
			if (observer)
				observer->payload(observer->context, event.data, event.size);
		}
	}
	out->size = ZSTD_compress(packer->body, bound, pages, raw, 1);
	if (ZSTD_isError(out->size))
		return error_set(err, ENOMEM, "cannot compress: %s", ZSTD_getErrorName(out->size));
	return 0;
}

int packer_unpack(struct packer *packer UNUSED, enum pack_method method,
		  const struct page_layout *layout, const uint8_t *body, size_t size,
		  uint8_t *pages, uint32_t count, struct error *err)
{
	const size_t raw = (size_t)count * layout->size;

	if (method != PACK_ZSTD || ZSTD_decompress(pages, raw, body, size) != raw)
		return error_set(err, EBADMSG, "the chunk is damaged");
	return 0;
}
