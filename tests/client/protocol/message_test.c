#include "client/protocol/message.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "client/protocol/link.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

#define HELLO HELLO_MAGIC "1 9.9\n"
#define FEED(decoder, literal) feed(decoder, literal, sizeof(literal) - 1)

static struct error err;
static struct message message;

static int feed(struct message_decoder *decoder, const void *data, size_t size)
{
	assert_int_equal(message_decoder_feed(decoder, data, size, &err), 0);
	return message_decoder_next(decoder, &message, &err);
}

TEST(a_stream_decodes_alike_wherever_it_is_divided)
{
	static const char stream[] = "Welcome\0ringtap-lin\0\n" HELLO "\x42\0\3\0\5\0\0\0trace";
	const size_t size = sizeof(stream) - 1;

	for (size_t piece = 1; piece <= size; piece++) {
		CLEANUP(message_decoder_deinit)
		struct message_decoder decoder = { .awaits_hello = true };

		for (size_t at = 0; at < size; at += piece)
			assert_int_equal(feed(&decoder, stream + at, MIN(piece, size - at)),
					 at + piece >= size);
		assert_int_equal(message.type, MESSAGE_DATA);
		assert_int_equal(message.slot, 3);
		assert_int_equal(message.size, 5);
		assert_memory_equal(message.data, "trace", 5);
	}
}

TEST(another_protocol_is_refused_with_both_versions)
{
	CLEANUP(message_decoder_deinit) struct message_decoder decoder = { .awaits_hello = true };

	assert_int_equal(FEED(&decoder, HELLO_MAGIC "2 7.0\n"), -EPROTO);
	assert_non_null(strstr(err.message, "ringtap 7.0 with protocol 2"));
	assert_non_null(strstr(err.message, "ringtap " RINGTAP_VERSION " with protocol 1"));
}

TEST(an_endless_banner_is_refused_in_little_memory)
{
	CLEANUP(message_decoder_deinit) struct message_decoder decoder = { .awaits_hello = true };
	static const char noise[1024];
	size_t fed = 0;

	while (feed(&decoder, noise, sizeof(noise)) == 0)
		fed += sizeof(noise);
	assert_int_equal(fed, MAX_BANNER);
	assert_in_range(decoder.capacity, 0, 4 * sizeof(noise));
}

TEST(garbled_messages_are_refused)
{
	static const char messages[][12] = {
		"\x42\2\0\0\0\0\0\0",     /* an unknown flag */
		"\x42\0\x08\0\0\0\0\0",   /* no such slot */
		"\x42\0\0\0\1\0\0\1",     /* over the limit */
		"\x42\1\0\0\4\0\0\0zstd", /* not compressed as it claims */
		"logout\r\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		CLEANUP(message_decoder_deinit) struct message_decoder decoder = { 0 };

		assert_int_equal(feed(&decoder, messages[i], sizeof(messages[i])), -EPROTO);
	}
}

static int round_trip(const uint8_t *data, size_t size, off_t damage_at, off_t *sent)
{
	CLEANUP(closep) int fd = memfd_create("link", 0);
	CLEANUP(link_deinit) struct link link = { .in = fd, .out = fd };
	int found = 0;

	assert_int_equal(link_enable_compression(&link, &err), 0);
	assert_int_equal(link_send(&link, &(struct message){ MESSAGE_DATA, 0, data, size }, &err),
			 0);
	*sent = lseek(fd, 0, SEEK_CUR);
	if (damage_at) {
		uint8_t byte;

		assert_int_equal(pread(fd, &byte, 1, damage_at), 1);
		byte = ~byte;
		assert_int_equal(pwrite(fd, &byte, 1, damage_at), 1);
	}
	lseek(fd, 0, SEEK_SET);
	while (!found && link_read(&link, &err) == 0)
		found = message_decoder_next(&link.decoder, &message, &err);
	if (found > 0) {
		assert_int_equal(message.size, size);
		assert_memory_equal(message.data, data, size);
	}
	return found;
}

TEST(compression_shrinks_what_it_can_and_notices_damage)
{
	static uint8_t data[LINK_CHUNK_SIZE];
	struct random random = random_from_seed(1);
	off_t sent;

	random_fill(&random, data, sizeof(data));
	assert_int_equal(round_trip(data, sizeof(data), 0, &sent), 1);
	assert_int_equal(sent, MESSAGE_HEADER_SIZE + sizeof(data));

	memset(data + 1000, 0, sizeof(data) - 1000);
	for (size_t i = 0; i < 1000; i++)
		data[i] |= 0x80;
	assert_int_equal(round_trip(data, sizeof(data), 0, &sent), 1);
	assert_in_range(sent, 800, 2000);
	assert_int_equal(round_trip(data, sizeof(data), 500, &sent), -EPROTO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stream_decodes_alike_wherever_it_is_divided),
		cmocka_unit_test(another_protocol_is_refused_with_both_versions),
		cmocka_unit_test(an_endless_banner_is_refused_in_little_memory),
		cmocka_unit_test(garbled_messages_are_refused),
		cmocka_unit_test(compression_shrinks_what_it_can_and_notices_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
