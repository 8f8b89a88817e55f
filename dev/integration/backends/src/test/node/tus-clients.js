// Each session is an upload by tus's own client, which is paused after every chunk and then resumed.
const { Upload } = require("tus-js-client");
const { keepSessions } = require("./program");

const FILE = Buffer.alloc(1_000_000);
const CHUNK = 100;

keepSessions((url) => {
  let uploadUrl = null;
  let sent = 0;
  return () =>
    new Promise((resolve, reject) => {
      let instance;
      const upload = new Upload(FILE, {
        // Without an endpoint the client cannot start again unnoticed.
        ...(uploadUrl ? { uploadUrl } : { endpoint: `${url}/files` }),
        chunkSize: CHUNK,
        retryDelays: null,
        onError: reject,
        onAfterResponse: (request, response) => (instance = response.getHeader("Instance")),
        onChunkComplete: (size, accepted) => {
          upload.abort();
          uploadUrl = upload.url;
          sent += CHUNK;
          resolve(accepted === sent ? instance : `${instance} has ${accepted} of ${sent} bytes`);
        },
      });
      upload.start();
    });
});
