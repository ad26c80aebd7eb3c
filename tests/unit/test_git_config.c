/* The reader of git's configuration, against git itself. */
#include "common/fd.h"
#include "policy/files/git/config.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	BATCHES = 10,
	TEXTS_IN_BATCH = 100,
	TEXT_MAX = 4096,
};

// clang-format off
static const char *const starts[] = {
	"[a]", "[A.b]", "[a \"B.c\"]", "[a\t \"\\\"\\b]\"]", "[a-1.B \"\"]", "[ \"b\"]", "[.]", "k", "K-2 ", "k=", "k = ", "k\t=\t", "k=v",
	"k = \"v ;\"", "#", " ;",
};
static const char *const pieces[] = {
	"v", "V", " ", "  ", "\t", "\r", "\"\"", "\" \t#\"", "\\\n", "\\\r\n", "\\n", "\\t", "\\b", "\\\\", "\\\"", "#", ";", "=", "\v",
	"\f", "\xc3\xa9", "[c]", "k=", "\"", "\\", "]", "[", "\xef\xbb\xbf",
};
static const char *const ends[] = { "\n", "\n", "\n", "\r\n", "\n\t", "" };
// clang-format on

#define ANY(list) (list)[random_below(COUNT(list))]

static void make_text(char *out)
{
	out = stpcpy(out, random_below(8) ? "[s]\n" : "\xef\xbb\xbf[s]");
	for (unsigned lines = 1 + random_below(5); lines > 0; lines--) {
		const char *start = ANY(starts);
		out = stpcpy(out, start);
		for (unsigned count = random_below(strchr(start, '=') || !random_below(6) ? 6 : 1); count > 0; count--)
			out = stpcpy(out, ANY(pieces));
		out = stpcpy(out, ANY(ends));
	}
}

/* Returns whether git accepts the text. */
static bool ask_git(const char *text, char **listing, ssize_t *length)
{
	AUTO_CLOSE int input = fd_of_bytes(text, strlen(text)), output = fd_of_bytes("", 0);
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	char *arguments[] = { "git", "-C", "/", "config", "--list", "-z", "-f", "/dev/stdin", NULL };
	pid_t pid;
	int status;
	ck_assert_int_eq(posix_spawnp(&pid, "git", &actions, NULL, arguments, (char *[]){ NULL }), 0);
	posix_spawn_file_actions_destroy(&actions);
	ck_assert(waitpid(pid, &status, 0) == pid && lseek(output, 0, SEEK_SET) == 0);
	ck_assert_int_ge(*length = fd_read_all(output, TEXT_MAX, listing), 0);
	return status == 0;
}

START_TEST(a_text_reads_as_it_does_to_git)
{
	size_t accepted = 0;
	char text[TEXT_MAX], expected[GIT_KEY_MAX + GIT_VALUE_MAX];
	for (int i = 0; i < _i * TEXTS_IN_BATCH; i++)
		make_text(text);
	for (int i = 0; i < TEXTS_IN_BATCH; i++) {
		AUTO_FREE char *listing = NULL;
		ssize_t length;
		make_text(text);
		bool is_valid = ask_git(text, &listing, &length);
		struct git_config config = { bytes_of(text) };
		struct bytes rest = { (const uint8_t *)listing, (size_t)length }, theirs;
		for (struct git_entry entry; git_config_next(&config, &entry);) {
			snprintf(expected, sizeof(expected), "%s%s%s", entry.key, entry.value ? "\n" : "",
			         entry.value ?: "");
			ck_assert_msg(bytes_until(&rest, '\0', &theirs), "git lacks %s in: %s", expected, text);
			ck_assert_msg(entry.doubtful.len ? theirs.len == strlen(expected)
			                                 : bytes_equal(theirs, bytes_of(expected)),
			              "git has %.*s for %s in: %s", BYTES_ARGS(theirs), expected, text);
		}
		ck_assert_msg(!rest.len && is_valid == !config.is_invalid, "git differs on: %s", text);
		accepted += is_valid;
	}
	ck_assert(accepted > TEXTS_IN_BATCH / 4 && accepted < TEXTS_IN_BATCH);
}
END_TEST

START_TEST(a_vast_value_is_doubtful_and_a_vast_key_invalid)
{
	struct git_entry entry;
	struct git_config config = { bytes_of(repeated("[a]b=", "c", GIT_VALUE_MAX, "\nd")) };
	ck_assert(git_config_next(&config, &entry) && entry.doubtful.len > GIT_VALUE_MAX);
	ck_assert(git_config_next(&config, &entry) && !entry.doubtful.len && strcmp(entry.key, "a.d") == 0);
	config = (struct git_config){ bytes_of(repeated("[a]", "b", GIT_KEY_MAX, "")) };
	ck_assert(!git_config_next(&config, &entry) && config.is_invalid);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_text_reads_as_it_does_to_git, 0, BATCHES);
	tcase_add_test(tests, a_vast_value_is_doubtful_and_a_vast_key_invalid);
}
