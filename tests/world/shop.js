// A company's servers, which want a token: an API, git, npm, other registries and gRPC. shop.py starts and names them.
//
// A token carries its own checksum, so no token is stored where a test of what a jail can read would find it.
const { spawn } = require("child_process"), crypto = require("crypto"), fs = require("fs"), http = require("http");
const http2 = require("http2"), https = require("https"), tls = require("tls"), zlib = require("zlib");
const { once } = require("events"), { Readable, pipeline } = require("stream");

const { listeners, certificates, files } = JSON.parse(process.argv[2]);
const TOKEN_FIELDS = ["authorization", "x-api-key", "api-key", "x-goog-api-key", "private-token"];
const CODINGS = {
  gzip: ["gzip", zlib.gzipSync], deflate: ["deflate", zlib.deflateSync], br: ["br", zlib.brotliCompressSync],
  twice: ["gzip, gzip", bytes => zlib.gzipSync(zlib.gzipSync(bytes))],
  members: ["gzip", bytes => Buffer.concat([zlib.gzipSync(bytes.subarray(0, 20)), zlib.gzipSync(bytes.subarray(20))])],
  broken: ["gzip", bytes => bytes],
};
const MEBIBYTE = Buffer.from(Array.from({ length: 1 << 20 }, (_, place) => place % 251));
let requests = [], held = [], remembered = "";

const digest = (kind, bytes, form = "hex") => crypto.createHash(kind).update(bytes).digest(form);
const base64 = text => Buffer.from(text).toString("base64");
const released = () => new Promise(resolve => held.push(resolve));

function credentials(request) {
  const value = TOKEN_FIELDS.map(name => request.headers[name]).find(Boolean) || "";
  return /^basic /i.test(value) ? Buffer.from(value.slice(6), "base64").toString() : value;
}

function tokenOf(request) {
  const [token, random, sum] = /tok_([0-9a-f]{24})([0-9a-f]{12})/.exec(credentials(request)) || [];
  return token && digest("sha256", random).startsWith(sum) ? token : null;
}

function record(request) {
  const entry = {
    method: request.method, target: request.url, version: request.httpVersion, peer: request.socket.remoteAddress,
    host: request.headers[":authority"] || request.headers.host, headers: request.headers, token: tokenOf(request),
  };
  if (!request.url.startsWith("/unrecorded")) requests.push(entry);
}

async function bodyOf(request) {
  const pieces = [];
  for await (const piece of request) pieces.push(piece);
  return Buffer.concat(pieces);
}

function answer(response, status, body, fields = {}) {
  response.writeHead(status, { "content-length": Buffer.byteLength(body), ...fields });
  response.end(body);
}

const answerJson = (response, value) =>
  answer(response, 200, JSON.stringify(value), { "content-type": "application/json" });

// The API

// Sends the credentials back. The query chooses their form, their place, the coding and the framing.
async function echo(request, response, query) {
  const seen = query.has("remembered") ? remembered : request.headers.authorization;
  const text = query.has("base64") ? base64(query.get("base64") + tokenOf(request) + ".")
    : query.has("decoded") ? credentials(request) : seen;
  remembered = seen;
  const place = query.get("in") || "body", [coding, encode] = CODINGS[query.get("coding")] || [];
  const plain = Buffer.from(place === "body" ? text.repeat(query.get("times") || 1) : "body");
  const body = encode ? encode(plain) : plain;
  if (place === "hint") response.writeEarlyHints({ link: "</style>; rel=preload", "x-echo": text });
  if (place === "reason") response.statusMessage = text;
  if (place === "header") response.setHeader("x-echo", text);
  if (place === "trailer") response.setHeader("trailer", "x-echo");
  if (coding) response.setHeader("content-encoding", coding);
  if (place !== "trailer" && query.get("split") !== "chunks") response.setHeader("content-length", body.length);
  for (const piece of query.has("split") ? Array.from(body, byte => Buffer.of(byte)) : [body])
    await new Promise(resolve => response.write(piece, () => setImmediate(resolve)));
  if (place === "trailer") response.addTrailers({ "x-echo": text });
  response.end();
}

// Sends one line, and the second only after a request for /release.
async function stream(request, response, query) {
  const out = query.has("gzip") ? zlib.createGzip({ flush: zlib.constants.Z_SYNC_FLUSH }) : response;
  response.setHeader("content-type", "text/event-stream");
  if (out !== response) {
    response.setHeader("content-encoding", "gzip");
    out.pipe(response);
  }
  out.write("first\n");
  await released();
  out.end("second\n");
}

async function upload(request, response) {
  const hash = crypto.createHash("sha256");
  for await (const piece of request) hash.update(piece);
  answer(response, 200, [hash.digest("hex"), ...Object.entries(request.trailers).flat()].join(" "));
}

function download(request, response, query) {
  const count = Number(query.get("mebibytes"));
  response.writeHead(200, { "content-length": count * MEBIBYTE.length });
  pipeline(Readable.from(Array(count).fill(MEBIBYTE)), response, () => {});
}

function release(request, response) {
  held.splice(0).forEach(resolve => resolve());
  answer(response, 200, "released");
}

function cutShort(request, response) {
  response.write("half", () => request.stream ? request.stream.destroy(new Error("cut")) : request.socket.destroy());
}

// Answers each frame with its text and the credentials, compressed if the client has offered that.
function webSocket(request, socket) {
  record(request);
  socket.on("error", () => {});
  if (!tokenOf(request)) return socket.end("HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n");
  const deflates = /permessage-deflate/.test(request.headers["sec-websocket-extensions"]);
  const proof = digest("sha1", request.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11", "base64");
  socket.write(["HTTP/1.1 101 Switching Protocols", "Connection: Upgrade", "Upgrade: websocket",
    `Sec-WebSocket-Accept: ${proof}`, ...deflates ? ["Sec-WebSocket-Extensions: permessage-deflate"] : [], "", "",
  ].join("\r\n"));
  socket.on("data", frame => { // The client waits for each answer, and its frames are short.
    const text = frame.subarray(6).map((byte, place) => byte ^ frame[2 + place % 4]);
    let payload = Buffer.from(`${text} ${request.headers.authorization}`);
    if (deflates) payload = zlib.deflateRawSync(payload, { finishFlush: zlib.constants.Z_SYNC_FLUSH }).subarray(0, -4);
    socket.write(Buffer.concat([Buffer.of(deflates ? 0xc1 : 0x81, payload.length), payload]));
  });
}

// gRPC, with messages that are plain bytes

function grpc(request, response) {
  const head = { "content-type": "application/grpc" }, UNAUTHENTICATED = 16;
  if (!tokenOf(request))
    return request.stream.respond({ ":status": 200, ...head, "grpc-status": UNAUTHENTICATED }, { endStream: true });
  response.writeHead(200, { ...head, "grpc-encoding": request.headers["grpc-encoding"] || "identity" });
  response.addTrailers({ "grpc-status": 0, "x-echo": request.headers.authorization });
  request.pipe(response);
}

// git and the registries

function git(request, response, url) {
  const backend = spawn("git", ["http-backend"], { stdio: ["pipe", "pipe", "inherit"], env: {
    PATH: process.env.PATH, GIT_PROJECT_ROOT: process.cwd(), GIT_HTTP_EXPORT_ALL: "1", REMOTE_USER: "employee",
    REQUEST_METHOD: request.method, PATH_INFO: url.pathname, QUERY_STRING: url.search.slice(1),
    CONTENT_TYPE: request.headers["content-type"], HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    GIT_PROTOCOL: request.headers["git-protocol"],
  } });
  request.pipe(backend.stdin).on("error", () => {});
  bodyOf(backend.stdout).then(output => {
    const end = output.indexOf("\r\n\r\n");
    const { Status = "200", ...fields } = Object.fromEntries(
      output.subarray(0, end).toString().split("\r\n").map(line => line.split(": ")));
    answer(response, parseInt(Status), output.subarray(end + 4), fields);
  });
}

async function npm(request, response, url) {
  await bodyOf(request);
  const tarball = fs.readFileSync("private.tgz"), name = "@shop/private";
  if (request.method !== "GET") return answerJson(response, {}); // a publication, or an audit with no finding
  if (url.pathname.endsWith(".tgz")) return answer(response, 200, tarball);
  if (url.pathname.toLowerCase() !== "/@shop%2fprivate") return answer(response, 404, "{}");
  const dist = { tarball: `${url.origin}/${name}/-/private-1.0.0.tgz`, shasum: digest("sha1", tarball) };
  const about = { name, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": { name, version: "1.0.0", dist } } };
  answer(response, 200, zlib.gzipSync(JSON.stringify(about)),
    { "content-type": "application/json", "content-encoding": "gzip" });
}

// What repositories.py has published for pip, cargo and Go.
function file(request, response, url) {
  if (url.pathname === "/cargo/config.json")
    return answerJson(response, { "dl": `${url.origin}/cargo/{crate}.crate`, "auth-required": true });
  const isIndex = url.pathname.endsWith("/");
  fs.readFile(files + url.pathname + (isIndex ? "index.html" : ""), (error, bytes) =>
    answer(response, error ? 404 : 200, bytes || "", isIndex ? { "content-type": "text/html" } : {}));
}

// The first row that matches "HOST/PATH" serves the request.
const withQuery = handler => (request, response, url) => handler(request, response, url.searchParams);
const ROUTES = [
  { at: /^git\./, serve: git },
  { at: /^npm\./, serve: npm },
  { at: /^[^/]*\/(pip|cargo|go)\//, serve: file },
  { at: /\/shop\.Echo\//, serve: grpc, isPublic: true },
  { at: /\/(user|unrecorded)$/, serve: (request, response) => answer(response, 200, "welcome") },
  { at: /\/echo$/, serve: withQuery(echo), isPublic: true },
  { at: /\/stream$/, serve: withQuery(stream) },
  { at: /\/release$/, serve: release, isPublic: true },
  { at: /\/upload$/, serve: upload },
  { at: /\/download$/, serve: withQuery(download) },
  { at: /\/cut-short$/, serve: cutShort },
  { at: /\/duplex$/, serve: (request, response) => request.pipe(response) },
  { at: /\/redirect$/, serve: (request, response, url) =>
    answer(response, 307, "", { location: url.searchParams.get("to") }) },
  { at: /^/, isPublic: true, serve: async (request, response) =>
    answer(response, 200, request.method === "HEAD" ? "" : `public${await bodyOf(request)}`) },
];

async function serve(request, response, expectsContinue) {
  record(request);
  const host = request.headers[":authority"] || request.headers.host;
  try {
    const url = new URL(`https://${host}${request.url}`);
    const route = ROUTES.find(row => row.at.test(url.hostname + url.pathname));
    if (!route.isPublic && !tokenOf(request))
      return answer(response, 401, "who are you?", { "www-authenticate": 'Basic realm="shop"' });
    if (expectsContinue) response.writeContinue();
    await route.serve(request, response, url);
  } catch (error) { // The client has gone, or has sent nonsense.
    response.destroy();
  }
}

const key = fs.readFileSync("shop.key"), identity = name => ({ key, cert: fs.readFileSync(`${name}.pem`) });
const secure = {
  ...identity("shop"),
  SNICallback: (name, done) => done(null, tls.createSecureContext(identity(certificates[name] || "shop"))),
};
const KINDS = {
  "plain": () => http.createServer(),
  "http/1.1": () => https.createServer(secure),
  "h2": () => http2.createSecureServer({ ...secure, allowHTTP1: true }),
};

Promise.all(listeners.map(([kind, host, port]) => {
  const server = kind === "journal"
    ? http.createServer((request, response) => answerJson(response, requests.splice(0)))
    : KINDS[kind]().on("request", serve).on("upgrade", webSocket)
      .on("checkContinue", (request, response) => serve(request, response, true));
  server.keepAliveTimeout = 0;
  return once(server.listen(port, host), "listening");
})).then(() => console.log("listening"));
