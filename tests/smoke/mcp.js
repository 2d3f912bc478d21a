// An MCP server on stdio with the habits that the SDKs' servers do not show. Its argument names one.
const habit = process.argv[2];
const say = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const text = (text) => ({ content: [{ type: "text", text }] });
let state = "new";
let waiting;

if (habit === "logs") console.log("Server started");
require("node:readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  const refuse = (code, message) => say({ id, error: { code, message } });
  if (habit === "slow-stateless") {
    // It answers the first probe only once the client has given up on it.
    if (method === "initialize") return (state = "ready"), refuse(-32022, "stateless only");
    if (state === "new") return;
    if (params._meta["io.modelcontextprotocol/protocolVersion"] !== "2026-07-28") return refuse(-32602, "no _meta");
  }
  if (method === "server/discover") {
    if (habit === "slow-stateless") say({ id, result: { supportedVersions: ["2026-07-28"] } });
    else if (habit === "quits") process.exit(1);
    else if (habit !== "silent") refuse(-32601, "unknown method");
  } else if (method === "initialize") {
    say({ id, result: { protocolVersion: habit === "alien" ? "1999-01-01" : "2024-11-05", capabilities: {} } });
  } else if (method === "notifications/initialized") state = "ready";
  else if (state !== "ready") refuse(-32600, "not initialized");
  else if (method === "tools/list") {
    say({ id, result: params.cursor ? { tools: [{ name: "work" }] } : { tools: [], nextCursor: "2" } });
  } else if (method === "tools/call") {
    if (habit === "fetches") say({ id, result: text(await (await fetch(params.arguments.urls[0])).text()) });
    else if (habit === "fails") say({ id, result: { ...text("done badly"), isError: true } });
    else if (habit === "asks") say({ id, result: { ...text("done?"), resultType: "input_required" } });
    else if (habit === "empty") say({ id, result: {} });
    else if (habit === "pings") {
      waiting = id;
      say({ method: "notifications/message", params: { data: "working" } });
      say({ id: 999, result: text("for someone else") });
      say({ id, method: "ping" });
    } else say({ id, result: text("done") });
  } else if (result) say({ id: waiting, result: text("done") });
});
