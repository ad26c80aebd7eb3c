jaild-seccomp-profile(1)

# NAME

jaild-seccomp-profile - add what jaild needs to a container's seccomp profile

# SYNOPSIS

*jaild-seccomp-profile* [*--confine-files*] _file_|-

*jaild-seccomp-profile* [*--confine-files*] *--from-docker* _image_

# DESCRIPTION

Reads a container runtime's default seccomp profile, and prints it with these
calls allowed:

- *unshare*, with exactly CLONE_NEWUSER or exactly CLONE_NEWNET
- *pidfd_getfd*
- *process_vm_readv*, and *process_vm_writev*, without which a datagram
  *socketpair*(2) fails

These calls are also removed from any rule that refuses them; nothing else
changes. With the result, jaild starts in a container that has no added capability. Every process
in that container may make these calls.

_file_ is a profile in the format of Docker and podman, an OCI config.json, or
the output of *crictl inspect*. The result keeps the profile's format. Give
containerd only a profile that came from containerd: the OCI format lacks the
conditions that put calls such as *mount* behind a capability in Docker's.

# OPTIONS

*--from-docker* _image_
	Take the default profile from the Docker Engine on this machine. This needs
	root. It starts *cat* in _image_, with no network and no capabilities, reads
	that container's config.json, and removes the container. Any local image that
	has *cat* will do; none is pulled.

	The result refuses the calls that Docker ties to a capability, such as
	*chroot*, even in a container that has the capability.

*--confine-files*
	Also allow the calls that file rules need; see *jaild-files*(7):

	- *unshare*, with exactly CLONE_NEWNS or exactly CLONE_NEWIPC
	- *clone*, with exactly CLONE_NEWPID and SIGCHLD
	- *open_tree*, *move_mount*, *mount_setattr*, *fsopen*, *fsconfig*, *fsmount*,
	  *umount2* and *chroot*
	- *openat2* and *faccessat2*
	- *landlock_create_ruleset*, *landlock_add_rule* and *landlock_restrict_self*

	Any process in the container can then mount file systems in a user namespace
	of its own. Docker's AppArmor profile denies mounts whatever the seccomp
	profile says, so there the container also needs
	*--security-opt apparmor=unconfined*, or a profile that allows them.

# EXIT STATUS

The status is 0 on success, 1 if _file_ holds no profile that refuses calls by
default or Docker's cannot be read, and 2 for bad usage.

# EXAMPLES

```
sudo jaild-seccomp-profile --from-docker app-jailed >jaild-seccomp.json
docker run --security-opt seccomp=jaild-seccomp.json app-jailed
```

# SEE ALSO

*jaild*(1), *jaild-files*(7)
