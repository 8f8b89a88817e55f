// How the tests speak to a script. Each ends with its input.
const { createInterface } = require("node:readline");

/** Listens on loopback, and prints the port. */
exports.serve = (http) => {
  http.keepAliveTimeout = 0; // Or a request could meet the closing of an idle connection.
  http.listen(0, "127.0.0.1", () => console.log(http.address().port));
  process.stdin.resume().on("end", () => process.exit());
};

/** Answers "begin URL" and "go-on URL" with an instance's name. begin yields a function that uses the session. */
exports.keepSessions = async (begin) => {
  const sessions = new Map();
  for await (const line of createInterface({ input: process.stdin })) {
    const [command, url] = line.split(" ");
    try {
      if (command === "begin") sessions.set(url, await begin(url));
      console.log(await sessions.get(url)());
    } catch (error) {
      console.log(String(error).replace(/\s+/g, " "));
    }
  }
  process.exit();
};
