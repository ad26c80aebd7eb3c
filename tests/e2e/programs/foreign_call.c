/* Makes one 32-bit system call on x86-64, and prints its error: foreign_call NUMBER [NUMBER | TEXT]... */
#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __x86_64__
enum {
	WORDS = 6,
	TEXT_MAX = 4096,
};

int main(int argc, char **argv)
{
	char(*texts)[TEXT_MAX] = mmap(NULL, sizeof(char[WORDS][TEXT_MAX]), PROT_READ | PROT_WRITE,
	                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	if (texts == MAP_FAILED)
		return 1;
	int words[WORDS] = { 0 };
	for (int i = 0; i < WORDS && i + 1 < argc; i++) {
		snprintf(texts[i], TEXT_MAX, "%s", argv[i + 1]);
		bool is_number = isdigit((unsigned char)texts[i][0]) || texts[i][0] == '-';
		words[i] = is_number ? (int)strtol(texts[i], NULL, 0) : (int)(uintptr_t)texts[i];
	}
	int result = words[0];
	__asm__ volatile("int $0x80"
	                 : "+a"(result)
	                 : "b"(words[1]), "c"(words[2]), "d"(words[3]), "S"(words[4]), "D"(words[5])
	                 : "r8", "r9", "r10", "r11", "memory");
	puts(result < 0 ? strerrorname_np(-result) : "ok");
	return 0;
}
#else
int main(void)
{
	fputs("only on x86-64 can a 64-bit program make 32-bit calls\n", stderr);
	return 1;
}
#endif
