#include "common/background_close.h"
#include "common/fd.h"
#include "tests/unit/unit.h"

#include <unistd.h>

static void count_one(int fd, const void *count)
{
	++*(size_t *)count;
}

static size_t count_descriptors(void)
{
	size_t count = 0;
	ck_assert_int_eq(fd_each(count_one, &count), 0);
	return count;
}

/* The read ends only once the kernel has let go of the pipe's other end. */
START_TEST(the_file_is_released_and_no_descriptor_stays)
{
	int ends[2];
	ck_assert_int_eq(pipe(ends), 0);
	size_t before = count_descriptors();
	background_close(&ends[1]);
	ck_assert_int_eq(ends[1], -1);
	ck_assert_uint_eq(count_descriptors(), before - 1);
	ck_assert_int_eq(read(ends[0], &(char){ 0 }, 1), 0);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, the_file_is_released_and_no_descriptor_stays);
}
