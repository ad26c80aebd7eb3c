#include "jaild/roots/roots.h"

#include "common/fd.h"
#include "common/listing.h"
#include "common/path.h"
#include "common/process.h"
#include "common/text.h"
#include "jaild/roots/certificate_files.h"
#include "jaild/roots/roots_folder.h"
#include "protocols/opened/authority.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define JAVA_STORE "java.jks"
#define OWN_JAVA_STORE "lib/security/cacerts" /* in a Java's folder */

enum {
	MODE_FILE = 0444,
};

static const char *const system_bundles[] = { "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
	                                      "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
	                                      "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem" };
static const char *const java_stores[] = { "/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts" };

/* One that the command has is always given a file with its roots and the jail's. Most also override a tool's own
 * settings. */
static const struct variable {
	const char *name;
	enum {
		IF_SET,
		IF_UNCOVERED, /* its tool reads the system's bundle */
		IF_NEEDED,    /* and not merely since an agent's user may yet choose "downloads only" */
		ALWAYS,
	} when;
	bool only_adds; /* to the roots that the tool has built in */
} variables[] = {
	{ "JAILD_CA_FILE", ALWAYS, true },
	{ "NODE_EXTRA_CA_CERTS", ALWAYS, true },
	{ "DENO_CERT", ALWAYS, true },
	{ "SSL_CERT_FILE", ALWAYS },
	{ "REQUESTS_CA_BUNDLE", IF_NEEDED },
	{ "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", IF_NEEDED },
	{ "GIT_SSL_CAINFO", IF_UNCOVERED },
	{ "CARGO_HTTP_CAINFO", IF_UNCOVERED },
	{ "CURL_CA_BUNDLE" },
	{ "PIP_CERT" },
	{ "AWS_CA_BUNDLE" },
	{ "NIX_SSL_CERT_FILE" },
	{ "npm_config_cafile" },
	{ "NPM_CONFIG_CAFILE" },
};

/* A text that is being written. */
struct draft {
	char *text;
	size_t length;
	FILE *out;
};

static void draft_free(struct draft *draft)
{
	if (draft->out)
		fclose(draft->out);
	free(draft->text);
}

#define AUTO_DRAFT __attribute__((cleanup(draft_free)))

static bool draft_open(struct draft *draft)
{
	return (draft->out = open_memstream(&draft->text, &draft->length));
}

static bool draft_is_whole(struct draft *draft)
{
	return fflush(draft->out) == 0 && !ferror(draft->out);
}

static bool draft_write(struct draft *draft, int fd)
{
	return draft_is_whole(draft) && write(fd, draft->text, draft->length) == (ssize_t)draft->length;
}

bool roots_are_needed(const struct settings *settings)
{
	return settings->secrets.count || policy_has_request_rules(&settings->policy);
}

static bool make_authority(struct roots *roots)
{
	AUTO_CLOSE int certificate = fd_of_bytes("", 0);
	pid_t child = certificate < 0 || (roots->key_file = fd_of_bytes("", 0)) < 0 ? -1 : fork();
	if (child == 0)
		_exit(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 || !authority_generate(roots->key_file, certificate));
	int status = -1;
	AUTO_DRAFT struct draft added = { 0 };
	if (child < 0 || waitpid(child, &status, 0) != child || status || !draft_open(&added) ||
	    !pem_copy(fd_link(certificate, (char[FD_LINK_MAX]){ "" }), added.out))
		return false;
	json_t *extra = roots->options->settings.extra_roots;
	for (size_t i = 0; i < json_array_size(extra); i++)
		pem_copy(json_string_value(json_array_get(extra, i)), added.out);
	return draft_is_whole(&added) && (roots->added = strdup(added.text));
}

static bool copy_entry(void *out, const char *path, const char *name, mode_t type)
{
	pem_copy(path, out);
	return true;
}

/* A server is valid if the system, or any tool by its variable, would find it so. */
static bool add_hosts_roots(const struct roots *roots)
{
	AUTO_DRAFT struct draft text = { 0 }, decoded = { 0 };
	if (!draft_open(&text) || !draft_open(&decoded))
		return false;
	pem_copy(roots->system, text.out);
	for (size_t i = 0; i < COUNT(variables); i++)
		if (strcmp(getenv(variables[i].name) ?: roots->system, roots->system) != 0)
			pem_copy(getenv(variables[i].name), text.out);
	char folder[PATH_MAX];
	for (struct bytes rest = bytes_of(getenv("SSL_CERT_DIR") ?: ""), next; bytes_word(&rest, ":", &next);)
		if (bytes_copy(next, folder, sizeof(folder)))
			listing_each(folder, copy_entry, text.out);
	if (!draft_is_whole(&text))
		return false;
	pem_decode(text.text, decoded.out);
	return draft_write(&decoded, roots->key_file);
}

static bool cover_system_bundle(struct roots *roots, struct file_copies *copies)
{
	AUTO_FREE char *real = realpath(roots->system, NULL);
	AUTO_DRAFT struct draft bundle = { 0 };
	if (!draft_open(&bundle))
		return false;
	size_t count = copies->count;
	if (real && pem_copy(real, bundle.out) && fputs(roots->added, bundle.out) >= 0 && draft_is_whole(&bundle))
		file_copies_add(copies, &(struct file_copy){ real, bundle.text, bundle.length, MODE_FILE });
	roots->is_covered = copies->count > count && roots->options->files.confines;
	return true;
}

static bool has_file(const struct roots *roots, const char *name)
{
	return faccessat(roots->folder, name, F_OK, 0) == 0;
}

static bool make_file(struct roots *roots, const char *name, struct draft *content)
{
	AUTO_CLOSE int fd = openat(roots->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
	roots->file_count++;
	return fd >= 0 && draft_write(content, fd) && fchmod(fd, MODE_FILE) == 0;
}

static bool copy_store_of_java_on_path(FILE *out)
{
	char path[PATH_MAX], program[PATH_MAX];
	return process_find_program(".", "java", path) && realpath(path, program) &&
	       path_join(path_parent(program, program), "../" OWN_JAVA_STORE, path) && java_store_copy(path, out);
}

/* Java takes one store in place of its own, so this one has the roots of that too. */
static bool make_java_store(struct roots *roots)
{
	AUTO_DRAFT struct draft text = { 0 }, decoded = { 0 }, store = { 0 };
	if (!draft_open(&text) || !draft_open(&decoded) || !draft_open(&store))
		return false;
	char own[PATH_MAX];
	snprintf(own, sizeof(own), "%s/" OWN_JAVA_STORE, getenv("JAVA_HOME") ?: "");
	bool has_store = java_store_copy(own, decoded.out);
	has_store |= copy_store_of_java_on_path(decoded.out);
	for (size_t i = 0; !has_store && i < COUNT(java_stores); i++)
		has_store = java_store_copy(java_stores[i], decoded.out);
	pem_copy(roots->system, text.out);
	if (fputs(roots->added, text.out) < 0 || !draft_is_whole(&text))
		return false;
	pem_decode(text.text, decoded.out);
	if (!draft_is_whole(&decoded))
		return false;
	java_store_write((struct bytes){ (const uint8_t *)decoded.text, decoded.length }, store.out);
	return make_file(roots, JAVA_STORE, &store);
}

int roots_make(struct roots *roots, struct file_copies *copies, struct fault *fault)
{
	roots->system = "";
	for (size_t i = 0; !roots->system[0] && i < COUNT(system_bundles); i++)
		roots->system = access(system_bundles[i], R_OK) == 0 ? system_bundles[i] : "";
	int result = 0;
	if (!make_authority(roots) || !add_hosts_roots(roots) || (copies && !cover_system_bundle(roots, copies)))
		result = fault_set(fault, 0, NULL, "cannot make the jail's certificate authority");
	else if ((roots->folder = roots_folder_make(&roots->options->files, roots->path)) < 0 ||
	         !make_java_store(roots))
		result = fault_set(fault, errno, "setting TMPDIR to a folder that can be written",
		                   "cannot write the certificates that the jail is to trust");
	if (result < 0)
		roots_remove(roots);
	return result;
}

void roots_send(struct roots *roots, struct channel *bridge)
{
	if (roots->key_file >= 0)
		channel_send(bridge, &(struct message){ MSG_AUTHORITY }, &roots->key_file);
}

/* "" if it is not set. */
static const char *value_in(char *const *list, const char *name)
{
	for (; *list; list++)
		if (text_starts_with(*list, name) && (*list)[strlen(name)] == '=')
			return *list + strlen(name) + 1;
	return "";
}

static bool put_variable(struct roots *roots, const struct variable *variable, const char *own, FILE *out)
{
	const char *source = own[0] || variable->only_adds ? own : roots->system;
	if (!source[0] && !variable->only_adds) /* the tool would lose the roots that it has built in */
		return true;
	char hash[TEXT_HASH_SIZE], name[TEXT_HASH_SIZE + sizeof(".pem")];
	snprintf(name, sizeof(name), "%s.pem", text_hash(source, hash));
	if (!has_file(roots, name)) {
		AUTO_DRAFT struct draft bundle = { 0 };
		if (!draft_open(&bundle))
			return false;
		if (roots->file_count >= ROOT_FILES_MAX || (!pem_copy(source, bundle.out) && !variable->only_adds))
			return true;
		if (fputs(roots->added, bundle.out) < 0 || !make_file(roots, name, &bundle))
			return false;
	}
	return fprintf(out, "%s=%s/%s%c", variable->name, roots->path, name, '\0') > 0;
}

/* Of two options for Java the later counts, so a store that the caller names stays in force. */
bool roots_put_variables(struct roots *roots, char *const *list, FILE *out)
{
	unsigned least = !roots_are_needed(&roots->options->settings) ? ALWAYS
	                 : roots->is_covered                          ? IF_NEEDED
	                                                              : IF_UNCOVERED;
	for (const struct variable *variable = variables; variable < variables + COUNT(variables); variable++) {
		const char *own = value_in(list, variable->name);
		if ((own[0] || variable->when >= least) && !put_variable(roots, variable, own, out))
			return false;
	}
	const char *own = value_in(list, "JAVA_TOOL_OPTIONS"), *quote = strpbrk(roots->path, " \t'") ? "\"" : "";
	return least == ALWAYS ||
	       fprintf(out, "JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore=%s%s/" JAVA_STORE "%s%s%s%c", quote,
	               roots->path, quote, own[0] ? " " : "", own, '\0') > 0;
}

void roots_remove(struct roots *roots)
{
	if (roots->folder >= 0)
		roots_folder_remove(roots->folder, roots->path);
	fd_close(&roots->folder);
	fd_close(&roots->key_file);
	free(roots->added);
	roots->added = NULL;
}
