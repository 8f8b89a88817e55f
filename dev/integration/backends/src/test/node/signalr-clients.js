// node signalr-clients.js TRANSPORT: each session is a connection of SignalR's own client, which never reconnects.
const { HttpTransportType, HubConnectionBuilder, LogLevel } = require("@microsoft/signalr");
const { keepSessions } = require("./program");

keepSessions(async (url) => {
  const connection = new HubConnectionBuilder()
    .withUrl(`${url}/hub`, HttpTransportType[process.argv[2]])
    .configureLogging(LogLevel.None)
    .build();
  await connection.start();
  return () => connection.invoke("Instance");
});
