// node tus-server.js NAME: a tus server that keeps uploads in a folder of its own.
const { mkdtempSync } = require("node:fs");
const { createServer } = require("node:http");
const { FileStore } = require("@tus/file-store");
const { Server } = require("@tus/server");
const { serve } = require("./program");

const tus = new Server({ path: "/files", datastore: new FileStore({ directory: mkdtempSync("target/uploads") }) });

serve(createServer((request, response) => tus.handle(request, response.setHeader("Instance", process.argv[2]))));
