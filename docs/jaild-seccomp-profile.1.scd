jaild-seccomp-profile(1)

# NAME

jaild-seccomp-profile - add what jaild needs to a container's seccomp profile

# SYNOPSIS

*jaild-seccomp-profile* _file_|-

# DESCRIPTION

Reads a container runtime's default seccomp profile, and prints it with these
calls allowed:

- *unshare*, with exactly CLONE_NEWUSER or exactly CLONE_NEWNET
- *pidfd_getfd*
- *process_vm_readv*

They are taken out of rules that refuse them; nothing else changes. With the
result, jaild starts in a container that has no added capability. Every process
in that container may make these calls.

_file_ is a profile in the format of Docker and podman, an OCI config.json, or
the output of *crictl inspect*. The result keeps the profile's format. Give
containerd only a profile that came from containerd: the OCI format lacks the
conditions that put calls such as *mount* behind a capability in Docker's.

# EXIT STATUS

0, or 1 if _file_ holds no profile that refuses by default, or 2 for bad usage.

# EXAMPLES

```
jaild-seccomp-profile default.json >jaild-seccomp.json
docker run --security-opt seccomp=jaild-seccomp.json app-jailed
```

# SEE ALSO

*jaild*(1)
