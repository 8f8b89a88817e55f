// Each session is a room with one editor who stays. At each use a guest joins, who must see the editor's latest change.
const { randomUUID } = require("node:crypto");
const WebSocket = require("ws");
const { WebsocketProvider } = require("y-websocket");
const { Doc } = require("yjs");
const { keepSessions } = require("./program");

process.setMaxListeners(0);

// Without disableBc, the clients of one process would reach each other with no server.
const join = (url, room) =>
  new WebsocketProvider(`${url.replace("http", "ws")}/docs`, room, new Doc(), {
    WebSocketPolyfill: WebSocket,
    disableBc: true,
  });

keepSessions((url) => {
  const room = randomUUID();
  const editor = join(url, room);
  return async () => {
    const change = randomUUID();
    editor.doc.getMap("text").set("latest", change);
    const guest = join(url, room);
    await new Promise((resolve, reject) => {
      setTimeout(() => reject(new Error("The room is split")), 30_000);
      const check = () => guest.synced && guest.doc.getMap("text").get("latest") === change && resolve();
      guest.on("sync", check);
      guest.doc.on("update", check);
    });
    guest.destroy();
    return [...guest.doc.getMap("instances").keys()].join();
  };
});
