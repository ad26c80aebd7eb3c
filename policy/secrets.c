#include "policy/secrets.h"

#include "common/text.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#define GITHUB                                                                                                         \
	"github.com,api.github.com,uploads.github.com,codeload.github.com,raw.githubusercontent.com,*.pkg.github.com"
#define GEMINI "generativelanguage.googleapis.com"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_" /* any other text may be a value, and is not shown */
#define MARK "jaild"                                            /* shows whoever meets a stand-in what it is */

enum {
	SHARED_START_MIN = 2, /* so that each form in base64 has some too */
	SHARED_START_MAX = 4,
	SHARED_START_SHARE = 8, /* between those, one character in so many */
	MARKED_LENGTH_MIN = 24,
	PADDING_MAX = 2,
	/* A value after its padding, and its three forms in base64. */
	HALF_SIZE = PADDING_MAX + 6 * SECRET_LENGTH_MAX,
	PAGES_SIZE = 2 * HALF_SIZE + UINT16_MAX + 1, /* the value's half, the stand-in's, and the pieces */
};

// clang-format off
const struct known_secret known_secrets[] = {
	{ "GITHUB_TOKEN", GITHUB, "GITHUB_API_URL" },
	{ "GH_TOKEN", GITHUB },
	{ "ANTHROPIC_API_KEY", "api.anthropic.com", "ANTHROPIC_BASE_URL" },
	{ "ANTHROPIC_AUTH_TOKEN", "api.anthropic.com", "ANTHROPIC_BASE_URL" },
	{ "CLAUDE_CODE_OAUTH_TOKEN", "api.anthropic.com" },
	{ "OPENAI_API_KEY", "api.openai.com", "OPENAI_BASE_URL" },
	{ "CODEX_API_KEY", "api.openai.com" },
	{ "CODEX_ACCESS_TOKEN", "chatgpt.com" },
	{ "GEMINI_API_KEY", GEMINI, "GOOGLE_GEMINI_BASE_URL" },
	{ "GOOGLE_API_KEY", GEMINI ",aiplatform.googleapis.com", "GOOGLE_GEMINI_BASE_URL" },
	{ "GOOGLE_GENERATIVE_AI_API_KEY", GEMINI },
	{ "OPENCODE_API_KEY", "opencode.ai" },
	{ "OPENROUTER_API_KEY", "openrouter.ai" },
	{ NULL },
};
// clang-format on

const char *secrets_known_hosts(const char *name)
{
	const struct known_secret *known = known_secrets;
	while (known->name && strcmp(known->name, name) != 0)
		known++;
	return known->hosts;
}

static int add_hosts(struct ruleset *set, const char *hosts, struct fault *fault)
{
	struct rule rule;
	struct rule_strings strings;
	for (struct bytes rest = bytes_of(hosts), host; bytes_word(&rest, ",", &host);) {
		if (rule_parse(host, &rule, &strings, fault) < 0)
			return -EINVAL;
		if (rule.kind > RULE_NETWORK || rule.is_udp || rule.methods)
			return fault_set(fault, 0, "api.example.com, *.example.com or localhost:3000",
			                 "'%s' does not name the hosts that may have it", rule.text);
		if (ruleset_add(set, &rule, fault) < 0)
			return -EINVAL;
	}
	ruleset_seal(set);
	return set->count ? 0 : fault_set(fault, 0, "NAME@api.example.com", "no host is named that may have it");
}

static void make_stand_in(const struct secrets *secrets, const char *name, struct bytes value, uint8_t *out)
{
	static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
	uint64_t seed = strtoull(text_hash(name, (char[TEXT_HASH_SIZE]){ "" }), NULL, 16);
	for (const struct secret *other = secrets->items; other < secrets->items + secrets->count; other++) {
		if (other->forms[0].real.len == value.len &&
		    memcmp(other->forms[0].real.at, value.at, value.len) == 0) {
			memcpy(out, other->forms[0].stand_in.at, value.len);
			return;
		}
		seed += strcmp(other->name, name) == 0; /* a file can hold several */
	}
	unsigned short state[] = { (unsigned short)seed, (unsigned short)(seed >> 16), (unsigned short)(seed >> 32) };
	for (size_t i = 0; i < value.len; i++)
		out[i] = (uint8_t)letters[(size_t)nrand48(state) % strlen(letters)];
	size_t shared = MAX(SHARED_START_MIN, MIN(value.len / SHARED_START_SHARE, SHARED_START_MAX));
	memcpy(out, value.at, shared);
	if (value.len >= MARKED_LENGTH_MIN)
		memcpy(out + shared, MARK, sizeof(MARK) - 1);
	out[value.len - 1] = value.at[value.len - 1];
}

/* Encodes a text after `padding` bytes, and returns the characters that depend on the text alone. */
static struct bytes encode(struct bytes text, size_t padding, uint8_t **room)
{
	size_t first = (4 * padding + 2) / 3, end = 4 * (padding + text.len) / 3;
	struct bytes inner = { *room + first, end - first };
	*room += EVP_EncodeBlock(*room, text.at - padding, (int)(padding + text.len));
	return inner;
}

static int make_forms(const struct secrets *secrets, struct bytes value, struct secret *secret)
{
	struct secret_form *forms = secret->forms;
	uint8_t *pages = mmap(NULL, PAGES_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		return -errno;
	uint8_t *real = pages + PADDING_MAX, *stand_in = real + HALF_SIZE;
	forms[0] = (struct secret_form){ { real, value.len }, { stand_in, value.len } };
	if (madvise(pages, PAGES_SIZE, MADV_DONTDUMP) < 0)
		return -errno;
	make_stand_in(secrets, secret->name, value, stand_in);
	real = mempcpy(real, value.at, value.len);
	stand_in += value.len + 1; /* after a NUL, so that it is a string too */
	for (size_t padding = 0; padding <= PADDING_MAX; padding++)
		forms[1 + padding] = (struct secret_form){ encode(forms[0].real, padding, &real),
			                                   encode(forms[0].stand_in, padding, &stand_in) };
	secret->has_piece = (bool *)pages + 2 * (size_t)HALF_SIZE;
	for (struct secret_form *form = forms; form < forms + SECRET_FORMS; form++) {
		for (size_t i = 0; i + SECRET_PIECE <= form->real.len; i++)
			secret->has_piece[secret_piece_at(form->real.at + i)] = true;
		while (form->shared < form->real.len && form->real.at[form->shared] == form->stand_in.at[form->shared])
			form->shared++;
	}
	return 0;
}

static void drop_value(struct secret *secret)
{
	if (secret->forms[0].real.at)
		munmap((uint8_t *)secret->forms[0].real.at - PADDING_MAX, PAGES_SIZE);
	memset(secret->forms, 0, sizeof(secret->forms));
}

static void secret_free(struct secret *secret)
{
	drop_value(secret);
	free(secret->name);
	ruleset_free(&secret->hosts);
}

static int add(struct secrets *secrets, struct secret secret, struct bytes value, const char *hosts,
               struct fault *fault)
{
	int result = secret.name ? 0 : fault_no_memory(fault);
	if (result == 0 && add_hosts(&secret.hosts, hosts, fault) < 0)
		result = fault_locate(fault, "%s", secret.name);
	if (result == 0 && secret.is_variable && bytes_has_control(value))
		result = fault_set(fault, 0, NULL, "%s has a line end or a control character, which no header can hold",
		                   secret.name);
	if (result == 0 && (value.len < SECRET_LENGTH_MIN || value.len > SECRET_LENGTH_MAX))
		result = fault_set(fault, 0, NULL, "a secret must have from %d to %d bytes, and that of %s has %zu",
		                   SECRET_LENGTH_MIN, SECRET_LENGTH_MAX, secret.name, value.len);
	if (result == 0 && secrets->count == SECRETS_MAX)
		result = fault_set(fault, 0, NULL, "more than %d secrets", SECRETS_MAX);
	if (result == 0 && (result = make_forms(secrets, value, &secret)) < 0)
		fault_set(fault, -result, NULL, "cannot make a stand-in for %s", secret.name);
	if (result < 0) {
		secret_free(&secret);
		return result;
	}
	struct secret *place = secrets->items + secrets->count++;
	for (; place > secrets->items && place[-1].forms[0].real.len < value.len; place--)
		*place = place[-1];
	*place = secret;
	return 0;
}

int secrets_add(struct secrets *secrets, const char *name, struct bytes value, const char *hosts, struct fault *fault)
{
	return add(secrets, (struct secret){ strdup(name) }, value, hosts, fault);
}

/* A token that was read from a file often ends in a line feed, which clients drop. */
int secrets_add_variable(struct secrets *secrets, const char *name, const char *hosts, struct fault *fault)
{
	const char *value = getenv(name);
	if (!value)
		return fault_set(fault, 0, "exporting it; give its name, and not its value", "%s is not set",
		                 name[strspn(name, NAME_CHARACTERS)] ? "that variable" : name);
	if (!hosts && !(hosts = secrets_known_hosts(name))) {
		char remedy[FAULT_TEXT_MAX];
		snprintf(remedy, sizeof(remedy), "%s@api.example.com", name);
		return fault_set(fault, 0, remedy, "jaild does not know which hosts may have %s", name);
	}
	return add(secrets, (struct secret){ strdup(name), true }, bytes_trim(bytes_of(value)), hosts, fault);
}

bool secrets_have_variable(const struct secrets *secrets, const char *name)
{
	for (const struct secret *secret = secrets->items; secret < secrets->items + secrets->count; secret++)
		if (secret->is_variable && strcmp(secret->name, name) == 0)
			return true;
	return false;
}

static bool covers(const struct ruleset *hosts, const struct destination *to)
{
	if (to->kind == HOST_NAME)
		return ruleset_find_name(hosts, to->host, to->port, false);
	return to->kind == HOST_LOCALHOST ? ruleset_find_kind(hosts, RULE_LOCALHOST, to->port, false)
	                                  : ruleset_find_address(hosts, &to->address, to->port);
}

uint64_t secrets_for(const struct secrets *secrets, const struct destination *to)
{
	uint64_t set = 0;
	for (size_t i = 0; i < secrets->count; i++)
		set |= (uint64_t)covers(&secrets->items[i].hosts, to) << i;
	return set && !covers(&secrets->unopened, to) ? set : 0;
}

void secrets_drop_values(struct secrets *secrets)
{
	for (size_t i = 0; i < secrets->count; i++)
		drop_value(&secrets->items[i]);
}

void secrets_free(struct secrets *secrets)
{
	while (secrets->count)
		secret_free(&secrets->items[--secrets->count]);
	ruleset_free(&secrets->unopened);
}
