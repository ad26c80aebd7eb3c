#include "jaild/report/courier.h"

#include "common/fd.h"
#include "common/thread.h"
#include "common/util.h"

#include <linux/magic.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

struct delivery {
	int fd;
	atomic_int holders; /* the sender and the thread */
	sem_t sender_may_go;
	char line[];
};

static atomic_int under_way, waiting;
static struct timespec settle_deadline; /* of the newest line */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progressed = PTHREAD_COND_INITIALIZER;

static bool is_plain_file(int fd, const struct stat *status)
{
	static const unsigned long kernels_own[] = { PROC_SUPER_MAGIC,    SYSFS_MAGIC,   CGROUP_SUPER_MAGIC,
		                                     CGROUP2_SUPER_MAGIC, DEBUGFS_MAGIC, TRACEFS_MAGIC,
		                                     SECURITYFS_MAGIC,    SELINUX_MAGIC, BINFMTFS_MAGIC };
	struct statfs system;
	if (!S_ISREG(status->st_mode) || status->st_mode & (S_ISUID | S_ISGID) || fstatfs(fd, &system) < 0)
		return false;
	for (size_t i = 0; i < COUNT(kernels_own); i++)
		if ((unsigned long)system.f_type == kernels_own[i])
			return false;
	return true;
}

static bool takes_text(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 &&
	       (S_ISFIFO(status.st_mode) || isatty(fd) || fd_option(fd, SOL_SOCKET, SO_TYPE) == SOCK_STREAM ||
	        is_plain_file(fd, &status));
}

static void let_go(struct delivery *delivery)
{
	if (--delivery->holders == 0)
		free(delivery);
}

static void release_sender(struct delivery *delivery)
{
	sem_post(&delivery->sender_may_go);
	pthread_mutex_lock(&lock);
	pthread_cond_signal(&progressed);
	pthread_mutex_unlock(&lock);
}

static void *deliver(void *argument)
{
	struct delivery *delivery = argument;
	struct pollfd stream = { delivery->fd, POLLOUT };
	bool is_wanted = takes_text(stream.fd);
	bool is_full = is_wanted && poll(&stream, 1, 0) == 0;
	if (is_full) {
		bool may_wait = ++waiting <= WAITING_COURIERS_MAX;
		release_sender(delivery);
		is_wanted = may_wait && poll(&stream, 1, COURIER_MILLISECONDS) > 0;
	}
	/* There is nobody to tell of a failure. The SIGPIPE is blocked, and ends with this thread. */
	if (is_wanted)
		(void)!write(stream.fd, delivery->line, strlen(delivery->line));
	fd_close(&delivery->fd);
	waiting -= is_full; /* not before the write, which blocks if another has taken the room */
	under_way--;
	release_sender(delivery);
	let_go(delivery);
	return NULL;
}

void courier_deliver(int *fd, const char *line)
{
	AUTO_CLOSE int stream = fd_move(fd);
	struct delivery *delivery = under_way < COURIERS_MAX ? malloc(sizeof(*delivery) + strlen(line) + 1) : NULL;
	if (!delivery)
		return;
	delivery->fd = stream;
	atomic_init(&delivery->holders, 2);
	sem_init(&delivery->sender_may_go, 0, 0);
	stpcpy(delivery->line, line);
	if (thread_start(deliver, delivery) < 0) {
		free(delivery);
		return;
	}
	fd_move(&stream);
	under_way++;
	settle_deadline = thread_deadline(SETTLE_MILLISECONDS);
	struct timespec deadline = thread_deadline(LINE_WAIT_MILLISECONDS);
	sem_clockwait(&delivery->sender_may_go, CLOCK_MONOTONIC, &deadline);
	let_go(delivery);
}

void courier_settle(bool is_final)
{
	pthread_mutex_lock(&lock);
	while (under_way > (is_final ? 0 : waiting) &&
	       pthread_cond_clockwait(&progressed, &lock, CLOCK_MONOTONIC, &settle_deadline) == 0)
		continue;
	pthread_mutex_unlock(&lock);
}
