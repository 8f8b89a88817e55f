// Each session is a task that is polled. The SDK's transport sets the headers that the gateway reads.
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { keepSessions } = require("./program");

const _meta = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientInfo": { name: "poller", version: "1" },
  "io.modelcontextprotocol/clientCapabilities": { extensions: { "io.modelcontextprotocol/tasks": {} } },
};

keepSessions(async (url) => {
  const transport = new StreamableHTTPClientTransport(new URL(`${url}/mcp`));
  await transport.start();
  let id = 0;
  const call = (method, params) =>
    new Promise((resolve, reject) => {
      transport.onmessage = ({ result, error }) => (result ? resolve(result) : reject(new Error(error.message)));
      transport.send({ jsonrpc: "2.0", id: ++id, method, params: { ...params, _meta } }).catch(reject);
    });
  const { taskId } = await call("tools/call", { name: "report", arguments: {} });
  return async () => (await call("tasks/get", { taskId })).statusMessage;
});
