#include "seccomp/notification.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

static int request(const struct notification *notification, unsigned long code, void *argument)
{
	int result;
	while ((result = ioctl(notification->listener, code, argument)) < 0)
		if (errno != EINTR)
			return -errno;
	return result;
}

void notification_prefer_quick_wakeups(int listener)
{
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
}

int notification_receive(int listener, struct notification *out)
{
	struct seccomp_notif raw = { 0 };
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &raw) < 0)
		return -errno;
	*out = (struct notification){ listener, raw.id, (pid_t)raw.pid, raw.data.nr };
	out->is_foreign = !(raw.data.arch & __AUDIT_ARCH_64BIT);
	for (size_t i = 0; i < sizeof(out->arguments) / sizeof(out->arguments[0]); i++)
		out->arguments[i] = out->is_foreign ? (uint32_t)raw.data.args[i] : raw.data.args[i];
	return 0;
}

bool notification_is_valid(const struct notification *notification)
{
	return request(notification, SECCOMP_IOCTL_NOTIF_ID_VALID, &(uint64_t){ notification->id }) == 0;
}

int notification_answer(const struct notification *notification, int result)
{
	struct seccomp_notif_resp response = { .id = notification->id, .val = MAX(result, 0), .error = MIN(result, 0) };
	return request(notification, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void notification_let_run(const struct notification *notification)
{
	struct seccomp_notif_resp response = { .id = notification->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	request(notification, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

int notification_give_fd(const struct notification *notification, int fd, int number, bool close_on_exec)
{
	struct seccomp_notif_addfd addition = { .id = notification->id,
		                                .flags = number == ANY_FD_NUMBER ? 0 : SECCOMP_ADDFD_FLAG_SETFD,
		                                .srcfd = (uint32_t)fd,
		                                .newfd = number == ANY_FD_NUMBER ? 0 : (uint32_t)number,
		                                .newfd_flags = close_on_exec ? O_CLOEXEC : 0 };
	return request(notification, SECCOMP_IOCTL_NOTIF_ADDFD, &addition);
}

int notification_answer_with_fd(const struct notification *notification, int fd, bool close_on_exec)
{
	struct seccomp_notif_addfd addition = { .id = notification->id,
		                                .flags = SECCOMP_ADDFD_FLAG_SEND,
		                                .srcfd = (uint32_t)fd,
		                                .newfd_flags = close_on_exec ? O_CLOEXEC : 0 };
	return request(notification, SECCOMP_IOCTL_NOTIF_ADDFD, &addition);
}
