#include "common/symbols/image.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

void image_init(struct image *image, Elf *elf)
{
	uint64_t end = 0;
	GElf_Ehdr header;
	GElf_Phdr segment;

	*image = (struct image){ elf };
	if (!gelf_getehdr(elf, &header))
		return;
	image->machine = header.e_machine;
	for (int i = 0; image->count < MAX_IMAGE_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		/*
		 * objcopy empties the segments of a debug file and loses their offsets. Linkers put
		 * each at the next offset that agrees with its address, so they can be worked out.
		 */
		if (segment.p_type == PT_LOAD && segment.p_filesz < segment.p_memsz &&
		    !(segment.p_flags & PF_W) && segment.p_align) {
			segment.p_offset = end + (segment.p_vaddr - end) % segment.p_align;
			segment.p_filesz = 0;
		}
		if (segment.p_type == PT_LOAD)
			end = segment.p_offset + segment.p_memsz;
		image->segments[image->count++] = segment;
	}
}

const GElf_Phdr *image_segment(const struct image *image, uint32_t type)
{
	for (size_t i = 0; i < image->count; i++)
		if (image->segments[i].p_type == type)
			return &image->segments[i];
	return NULL;
}

static bool translate(const struct image *image, bool to_offset, uint64_t from, uint64_t *to)
{
	for (const GElf_Phdr *each = image->segments; each < image->segments + image->count;
	     each++) {
		const uint64_t within = from - (to_offset ? each->p_vaddr : each->p_offset);

		if (each->p_type == PT_LOAD && each->p_flags & PF_X && within < each->p_memsz) {
			*to = within + (to_offset ? each->p_offset : each->p_vaddr);
			return true;
		}
	}
	return false;
}

bool image_offset_of(const struct image *image, uint64_t address, uint64_t *offset)
{
	return translate(image, true, address, offset);
}

bool image_address_of(const struct image *image, uint64_t offset, uint64_t *address)
{
	return translate(image, false, offset, address);
}

bool image_read(const struct image *image, uint64_t address, void *data, size_t size)
{
	size_t file_size = 0;
	const char *bytes = elf_rawfile(image->elf, &file_size);

	for (const GElf_Phdr *each = image->segments;
	     bytes && each < image->segments + image->count; each++) {
		const uint64_t within = address - each->p_vaddr, at = within + each->p_offset;

		if (each->p_type == PT_LOAD && within < each->p_filesz && at < file_size &&
		    file_size - at >= size) {
			memcpy(data, bytes + at, size);
			return true;
		}
	}
	return false;
}

Elf *elf_of_own_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	ElfW(Ehdr) *header = (void *)getauxval(AT_SYSINFO_EHDR);

	return header ? elf_memory((char *)header,
				   header->e_shoff + header->e_shnum * header->e_shentsize)
		      : NULL;
}
