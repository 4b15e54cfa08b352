/* What arrives over ssh. However it is cut into reads, it must give the same frames. */
#include "client/protocol/link.h"
#include "tests/fuzz/fuzz.h"

/* Sums up the frames before the end or the first error. */
static uint64_t decode(struct fuzz_input input, bool awaits_hello, size_t read_size)
{
	CLEANUP(frame_decoder_deinit)
	struct frame_decoder decoder = { .awaits_hello = awaits_hello };
	struct frame frame;
	struct error err;
	uint64_t digest = 0;
	int result = 0;

	while (input.size && result >= 0) {
		const struct fuzz_input piece = fuzz_take(&input, read_size);

		REQUIRE(frame_decoder_feed(&decoder, piece.data, piece.size, &err) == 0);
		while ((result = frame_decoder_next(&decoder, &frame, &err)) > 0) {
			REQUIRE(frame.slot < PROCESS_SLOTS && frame.size <= FRAME_MAX_PAYLOAD);
			digest = digest * 31 + frame.type + frame.size;
			if (frame.size)
				digest += ((const uint8_t *)frame.data)[frame.size - 1];
			json_object_put(frame_json(&frame, json_type_array));
		}
	}
	return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };
	const unsigned int shape = fuzz_number(&input, 1);

	REQUIRE(decode(input, shape & 1, 1 + shape / 2) == decode(input, shape & 1, SIZE_MAX));
	return 0;
}
