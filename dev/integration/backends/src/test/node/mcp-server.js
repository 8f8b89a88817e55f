// node mcp-server.js NAME: an MCP server of revision 2026-07-28, whose one tool starts a task that only it knows.
const { randomUUID } = require("node:crypto");
const { createServer } = require("node:http");
const { toNodeHandler } = require("@modelcontextprotocol/node");
const { createMcpHandler, Server } = require("@modelcontextprotocol/server");
const { z } = require("zod");
const { serve } = require("./program");

const tasks = new Map();

function server() {
  const capabilities = { tools: {}, extensions: { "io.modelcontextprotocol/tasks": {} } };
  const mcp = new Server({ name: "reports", version: "1" }, { capabilities });
  mcp.setRequestHandler("tools/call", () => {
    const now = new Date().toISOString();
    const task = { taskId: randomUUID(), status: "working", createdAt: now, lastUpdatedAt: now, ttlMs: null };
    tasks.set(task.taskId, { ...task, statusMessage: process.argv[2] });
    return { resultType: "task", content: [], ...task };
  });
  mcp.setRequestHandler("tasks/get", { params: z.object({ taskId: z.string() }) }, ({ taskId }) => {
    if (!tasks.has(taskId)) throw new Error("No such task");
    return tasks.get(taskId);
  });
  return mcp;
}

// One instance answers in JSON, and the others in event streams.
const responseMode = process.argv[2] === "A" ? "auto" : "sse";
serve(createServer(toNodeHandler(createMcpHandler(server, { legacy: "reject", responseMode }))));
