/*
 * The benchmark's HTTPS server and client, for HTTP/1.1. Both do so little that a proxy between them sets the pace.
 *
 * - `https_load serve ADDRESS PORT TOKEN` answers requests that bear the token, with site.pem and site.key.
 * - `https_load KIND HOST PORT SECONDS` sends the variable TOKEN to the server that LOAD_NAME names, and prints a
 * figure. KIND is requests (a second), requests-at-once (the same over 16 connections), bulk (MiB a second) or first
 *   (milliseconds from the lookup to the end of the reply).
 *
 * With LOAD_HEAD=TEXT, HOST and PORT are a proxy's, and each connection starts with that request.
 */
#include <err.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	HEAD_MAX = 4096,
	AT_ONCE = 16,
	MEBIBYTE = 1024 * 1024
};

#define PAGE "the page.\n"
static const char page_reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n" PAGE;
static const char bulk_reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 1000000000000\r\n\r\n";
static const char refusal[] = "HTTP/1.1 401 Unauthorized\r\nContent-Length: 10\r\n\r\n" PAGE;

static unsigned char bulk[MEBIBYTE];
static const char *token;

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	ERR_print_errors_fp(stderr);
	err(1, "%s", what);
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int open_socket(const char *host, const char *port, int (*attach)(int, const struct sockaddr *, socklen_t))
{
	struct addrinfo *found, wanted = { .ai_family = AF_INET, .ai_socktype = SOCK_STREAM };
	require(getaddrinfo(host, port, &wanted, &found) == 0, host);
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	require(fd >= 0, "socket");
	setsockopt(fd, SOL_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)); /* An accepted socket inherits it. */
	require(attach(fd, found->ai_addr, found->ai_addrlen) == 0, host);
	freeaddrinfo(found);
	return fd;
}

static SSL *wrap(SSL_CTX *context, int fd)
{
	SSL *tls = SSL_new(context);
	require(tls && SSL_set_fd(tls, fd), "SSL_new");
	SSL_set_read_ahead(tls, 1);
	return tls;
}

static bool send_text(SSL *tls, const char *text)
{
	return SSL_write(tls, text, (int)strlen(text)) > 0;
}

static bool read_until(SSL *tls, const char *end, char text[HEAD_MAX])
{
	int length = 0;
	do {
		int got = SSL_read(tls, text + length, HEAD_MAX - 1 - length);
		if (got <= 0)
			return false;
		length += got;
		text[length] = '\0';
	} while (!strstr(text, end));
	return true;
}

/* Without the buffer, each record of 16 KiB would take a system call. */
static void pour(SSL *tls)
{
	BIO *buffer = BIO_new(BIO_f_buffer());
	require(buffer && BIO_set_write_buffer_size(buffer, MEBIBYTE / 4) > 0, "the buffer");
	SSL_set0_wbio(tls, BIO_push(buffer, BIO_new_socket(SSL_get_fd(tls), BIO_NOCLOSE)));
	for (bool is_open = send_text(tls, bulk_reply); is_open;)
		is_open = SSL_write(tls, bulk, sizeof(bulk)) > 0;
}

static bool answer(SSL *tls, const char *request)
{
	if (!strstr(request, token))
		return send_text(tls, refusal);
	if (!strstr(request, " /bulk "))
		return send_text(tls, page_reply);
	pour(tls);
	return false;
}

static void *serve_client(void *tls)
{
	char request[HEAD_MAX];
	for (bool is_open = SSL_accept(tls) > 0; is_open;)
		is_open = read_until(tls, "\r\n\r\n", request) && answer(tls, request);
	close(SSL_get_fd(tls));
	SSL_free(tls);
	return NULL;
}

static void serve(const char *address, const char *port)
{
	SSL_CTX *context = SSL_CTX_new(TLS_server_method());
	require(context && SSL_CTX_use_certificate_chain_file(context, "site.pem") &&
	                SSL_CTX_use_PrivateKey_file(context, "site.key", SSL_FILETYPE_PEM),
	        "site.pem");
	/* Random bytes, as in an archive: a search for a secret would skip through zeros. */
	require(RAND_bytes(bulk, sizeof(bulk)) == 1, "RAND_bytes");
	int listener = open_socket(address, port, bind);
	require(listen(listener, SOMAXCONN) == 0, "listen");
	puts("listening");
	fflush(stdout);
	for (pthread_t thread;; pthread_detach(thread)) {
		int fd = accept(listener, NULL, NULL);
		require(fd >= 0 && pthread_create(&thread, NULL, serve_client, wrap(context, fd)) == 0, "accept");
	}
}

struct client {
	SSL_CTX *context;
	const char *host, *port, *name;
};

static SSL *dial(const struct client *client)
{
	const char *head = getenv("LOAD_HEAD");
	int fd = open_socket(client->host, client->port, connect);
	if (head) {
		char reply[HEAD_MAX] = "";
		require(write(fd, head, strlen(head)) > 0 && read(fd, reply, sizeof(reply) - 1) > 0, "the proxy");
		require(strstr(reply, " 200") && strstr(reply, "\r\n\r\n"), reply);
	}
	SSL *tls = wrap(client->context, fd);
	require(SSL_set_tlsext_host_name(tls, client->name) && SSL_set1_host(tls, client->name) && SSL_connect(tls) > 0,
	        "the handshake");
	return tls;
}

static void ask(const struct client *client, SSL *tls, const char *path)
{
	char request[HEAD_MAX];
	snprintf(request, sizeof(request),
	         "GET %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: load\r\nAccept: */*\r\nAuthorization: Bearer %s\r\n\r\n",
	         path, client->name, token);
	require(send_text(tls, request), "the request");
}

/* The server says 200 only to the real token, so a sandbox cannot gain by leaving the stand-in in place. */
static void expect_reply(SSL *tls, const char *end)
{
	char reply[HEAD_MAX];
	require(read_until(tls, end, reply), "the reply");
	require(strstr(reply, "HTTP/1.1 200") == reply, reply);
}

static double requests_a_second(const struct client *client, int count, double seconds)
{
	SSL *connections[AT_ONCE];
	for (int i = 0; i < count; i++)
		ask(client, connections[i] = dial(client), "/");
	double start = 0;
	long done = -count; /* The first replies wait for a proxy's own handshakes, and are not counted. */
	for (int i = 0; done <= 0 || now() < start + seconds; i = (i + 1) % count) {
		expect_reply(connections[i], PAGE);
		ask(client, connections[i], "/");
		if (++done == 0)
			start = now();
	}
	return (double)done / (now() - start);
}

/* The body is counted and dropped still encrypted, which leaves the cores to the sandbox. A record adds 22 bytes. */
static double mebibytes_a_second(const struct client *client, double seconds)
{
	SSL *tls = dial(client);
	ask(client, tls, "/bulk");
	expect_reply(tls, "\r\n\r\n");
	double done = 0, start = now();
	while (now() < start + seconds) {
		ssize_t got = recv(SSL_get_fd(tls), bulk, sizeof(bulk), MSG_TRUNC);
		require(got > 0, "the stream");
		done += (double)got;
	}
	return done / MEBIBYTE / (now() - start);
}

static double first_milliseconds(const struct client *client)
{
	double start = now();
	SSL *tls = dial(client);
	ask(client, tls, "/");
	expect_reply(tls, PAGE);
	return 1000 * (now() - start);
}

static double measure(const char *kind, const struct client *client, double seconds)
{
	if (strcmp(kind, "first") == 0)
		return first_milliseconds(client);
	if (strcmp(kind, "bulk") == 0)
		return mebibytes_a_second(client, seconds);
	return requests_a_second(client, strcmp(kind, "requests-at-once") == 0 ? AT_ONCE : 1, seconds);
}

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(2, "see the head of https_load.c");
	signal(SIGPIPE, SIG_IGN);
	if (strcmp(argv[1], "serve") == 0) {
		token = argv[4];
		serve(argv[2], argv[3]);
	}
	struct client client = { SSL_CTX_new(TLS_client_method()), argv[2], argv[3], getenv("LOAD_NAME") };
	token = getenv("TOKEN");
	if (!token || !client.name)
		errx(2, "TOKEN and LOAD_NAME must be set");
	require(client.context && SSL_CTX_set_default_verify_paths(client.context), "the roots");
	SSL_CTX_set_verify(client.context, SSL_VERIFY_PEER, NULL);
	printf("%f\n", measure(argv[1], &client, strtod(argv[4], NULL)));
	return 0;
}
