// node socket.io-server.js NAME: a Socket.IO server with the default settings. Prints its port, and ends with its input.
const { createServer } = require("node:http");
const { Server } = require("socket.io");

const name = process.argv[2];
const http = createServer();

new Server(http).on("connection", (socket) => {
  socket.on("whoami", (answer) => answer(`${name} ${socket.id} ${socket.conn.transport.name}`));
});

http.listen(0, "127.0.0.1", () => console.log(http.address().port));
process.stdin.resume().on("end", () => process.exit());
