#include "protocols/opened/handshake.h"

#include <openssl/x509v3.h>
#include <stdio.h>
#include <string.h>

/* Localhost has many names, and a certificate must be for the one that the client uses. */
static void choose_name(struct handshake *handshake, SSL *client)
{
	const struct destination *to = &handshake->passage->to;
	struct bytes list, before_name;
	struct destination named;
	bool has_own_name = to->kind == HOST_LOCALHOST &&
	                    SSL_client_hello_get0_ext(client, TLSEXT_TYPE_server_name, &list.at, &list.len) &&
	                    bytes_take(&list, 5, &before_name) && destination_of_host(list, 0, &named) &&
	                    named.kind == HOST_LOCALHOST && !bytes_has(list, "[");
	if (!has_own_name || !bytes_copy(list, handshake->name, sizeof(handshake->name)))
		snprintf(handshake->name, sizeof(handshake->name), "%s",
		         destination_host_text(to, (char[ADDRESS_TEXT_MAX]){ "" }));
}

static bool start_with_server(struct handshake *handshake, SSL *client)
{
	struct wire *server = &handshake->passage->server;
	choose_name(handshake, client);
	if (!wire_start_tls(server, handshake->authority->for_servers))
		return false;
	SSL_set_connect_state(server->tls);
	struct bytes offers;
	if (SSL_client_hello_get0_ext(client, TLSEXT_TYPE_application_layer_protocol_negotiation, &offers.at,
	                              &offers.len) &&
	    (!bytes_be16(&offers, &(uint16_t){ 0 }) ||
	     SSL_set_alpn_protos(server->tls, offers.at, (unsigned)offers.len) != 0))
		return false;
	if (address_parse(handshake->name, &(struct address){ 0 }))
		return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(server->tls), handshake->name);
	SSL_set_hostflags(server->tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	return SSL_set1_host(server->tls, handshake->name) && SSL_set_tlsext_host_name(server->tls, handshake->name);
}

static int on_hello(SSL *client, int *alert, void *unused)
{
	struct handshake *handshake = SSL_get_app_data(client);
	const struct wire *server = &handshake->passage->server;
	*alert = SSL_AD_HANDSHAKE_FAILURE;
	if (server->tls && SSL_get_verify_result(server->tls) != X509_V_OK)
		*alert = SSL_AD_BAD_CERTIFICATE;
	if (server->end || (!handshake->name[0] && !start_with_server(handshake, client)))
		return SSL_CLIENT_HELLO_ERROR;
	if (!handshake->is_server_ready)
		return SSL_CLIENT_HELLO_RETRY;
	const struct host_certificate *host = authority_vouch_for(handshake->authority, handshake->name);
	return host && SSL_use_cert_and_key(client, host->certificate, handshake->authority->hosts_key, NULL, 1)
	               ? SSL_CLIENT_HELLO_SUCCESS
	               : SSL_CLIENT_HELLO_ERROR;
}

static struct bytes servers_choice(const struct handshake *handshake)
{
	const uint8_t *name;
	unsigned length;
	SSL_get0_alpn_selected(handshake->passage->server.tls, &name, &length);
	return (struct bytes){ name, length };
}

static int on_offers(SSL *client, const uint8_t **out, uint8_t *length, const uint8_t *offers, unsigned size,
                     void *unused)
{
	struct bytes choice = servers_choice(SSL_get_app_data(client));
	*out = choice.at;
	*length = (uint8_t)choice.len;
	return choice.len ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

/* Older gRPC libraries have a name of their own for it. */
bool handshake_chose_http2(const struct handshake *handshake)
{
	return bytes_is(servers_choice(handshake), "h2") || bytes_is(servers_choice(handshake), "grpc-exp");
}

static bool start_with_client(struct handshake *handshake)
{
	SSL_CTX *context = handshake->authority->for_clients;
	struct wire *client = &handshake->passage->client;
	if (!context)
		return false;
	SSL_CTX_set_client_hello_cb(context, on_hello, NULL);
	SSL_CTX_set_alpn_select_cb(context, on_offers, NULL);
	if (!wire_start_tls(client, context))
		return false;
	SSL_set_accept_state(client->tls);
	return SSL_set_app_data(client->tls, handshake);
}

enum handshake_result handshake_step(struct handshake *handshake)
{
	struct passage *passage = handshake->passage;
	struct wire *client = &passage->client, *server = &passage->server;
	if (!client->tls && !start_with_client(handshake))
		return HANDSHAKE_FAILED;
	if (!server->tls)
		wire_shake_hands(client);
	if (server->tls && !handshake->is_server_ready)
		handshake->is_server_ready = wire_shake_hands(server);
	if (wire_shake_hands(client))
		return HANDSHAKE_DONE;
	if (server->end) {
		long problem = SSL_get_verify_result(server->tls);
		client_report(passage->owner, problem == X509_V_OK ? TROUBLE_SERVER_TLS : TROUBLE_BAD_CERTIFICATE,
		              (unsigned)problem);
	} else if (client->end && handshake->has_shown_certificate) {
		client_report(passage->owner, TROUBLE_DISTRUST, 0);
	}
	handshake->has_shown_certificate = handshake->is_server_ready;
	return client->end ? HANDSHAKE_FAILED : HANDSHAKE_GOES_ON;
}

/* Clients also open spare connections, and close them unused. So this is told only of a host that none has used. */
void handshake_note_first_word(const struct handshake *handshake, bool has_spoken)
{
	struct host_certificate *host = authority_vouch_for(handshake->authority, handshake->name);
	if (host && !(host->was_trusted |= has_spoken))
		client_report(handshake->passage->owner, TROUBLE_DISTRUST, 0);
}
