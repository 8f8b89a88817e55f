// node yjs-server.js NAME: y-websocket's server. It writes its name into each document that it opens.
const { createServer } = require("node:http");
const { WebSocketServer } = require("ws");
const { getYDoc, setupWSConnection } = require("@y/websocket-server/utils");
const { serve } = require("./program");

const http = createServer((request, response) => response.end());

new WebSocketServer({ server: http }).on("connection", (socket, request) => {
  getYDoc(request.url).getMap("instances").set(process.argv[2], true);
  setupWSConnection(socket, request, { docName: request.url });
});

serve(http);
