// Socket.IO clients, one for each URL. Reads a command from each line of its input, and prints a line in answer.
const { createInterface } = require("node:readline");
const { io } = require("socket.io-client");

const PATIENCE = 60_000;
const sockets = new Map();

/** The next such event, unless the session fails first. */
function next(socket, emitter, event) {
  return new Promise((resolve, reject) => {
    emitter.once(event, resolve);
    socket.once("connect_error", reject).once("disconnect", reject);
    socket.io.engine.once("upgradeError", reject);
  });
}

const commands = {
  // Under Node.js the client keeps no cookies. Reconnecting would hide a lost session.
  async connect(url, ...transports) {
    const socket = io(url, { transports, forceNew: true, reconnection: false, timeout: PATIENCE });
    sockets.set(url, socket);
    await Promise.all([
      next(socket, socket, "connect"),
      transports.length > 1 && next(socket, socket.io.engine, "upgrade"),
    ]);
    return commands.whoami(url);
  },

  whoami(url) {
    const socket = sockets.get(url);
    return socket.connected ? socket.timeout(PATIENCE).emitWithAck("whoami") : Promise.reject("disconnected");
  },
};

createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const [command, ...parameters] = line.split(" ");
    console.log(await commands[command](...parameters).catch((error) => `lost: ${error} ${error.description ?? ""}`));
  })
  .on("close", () => process.exit());
