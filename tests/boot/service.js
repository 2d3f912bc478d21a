// A small HTTP service for the tests. Variables choose how it misbehaves.
const fs = require("node:fs");
const http = require("node:http");
const { env } = process;
const record = (name, text) => fs.appendFileSync(`${env.OUT}/${name}`, `${text}\n`);

let polls = 0;
const server = http.createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray()).toString();
  const [, first, second] = request.url.split("/");
  record("requests", `${request.method} ${request.url}`);
  if (first === "healthz") {
    if (env.DIE) process.exit(Number(env.DIE));
    response.statusCode = ++polls > Number(env.WARM_UP ?? 0) ? 200 : 503;
  } else if (first === "status") response.statusCode = Number(second);
  else if (first === "redirect") response.writeHead(302, { location: "/followed" });
  else if (first === "garbage") return request.socket.end("\0\xff not HTTP\r\n\r\n");
  else if (first === "hang") return record("hanging", "yes");
  else if (first === "endless") return setInterval(() => response.write("x".repeat(1 << 16)), 1);
  else if (first === "cut") return request.socket.end("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf");
  else if (first === "orphan") {
    const parent = process.ppid;
    process.kill(parent, "SIGKILL");
    while (process.ppid === parent) await new Promise(setImmediate);
  }
  response.end(`${request.method} ${request.headers["content-type"]} ${request.headers["x-key"]} ${body}`);
});

if (env.STUBBORN) process.on("SIGTERM", () => record("signals", "TERM"));
record("pid", process.pid);
server.listen(Number(env.PORT ?? 0), env.BIND ?? "127.0.0.1", () => {
  const { port } = server.address();
  record("port", port);
  if (env.PORT) return;
  const url = `http://${env.ANNOUNCE ?? env.BIND ?? "127.0.0.1"}:${port}`;
  console.log(`starting\n{"level":"info"}\n{"url":""}\n${JSON.stringify({ url, pid: Number(env.PID ?? process.pid) })}`);
  console.log('{"url":"not the first"}');
});
