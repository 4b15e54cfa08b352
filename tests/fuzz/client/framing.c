/* What arrives over ssh. However it is cut into reads, it must give the same messages. */
#include "client/protocol/link.h"
#include "tests/fuzz/fuzz.h"

/* Sums up the messages before the end or the first error. */
static uint64_t decode(struct fuzz_input input, bool awaits_hello, size_t read_size)
{
	CLEANUP(message_decoder_deinit)
	struct message_decoder decoder = { .awaits_hello = awaits_hello };
	struct message message;
	struct error err;
	uint64_t digest = 0;
	int result = 0;

	while (input.size && result >= 0) {
		const struct fuzz_input piece = fuzz_take(&input, read_size);

		REQUIRE(message_decoder_feed(&decoder, piece.data, piece.size, &err) == 0);
		while ((result = message_decoder_next(&decoder, &message, &err)) > 0) {
			REQUIRE(message.slot < PROCESS_SLOTS &&
				message.size <= MESSAGE_MAX_PAYLOAD);
			digest = digest * 31 + message.type + message.size;
			if (message.size)
				digest += ((const uint8_t *)message.data)[message.size - 1];
			json_object_put(message_json(&message, json_type_array));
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
