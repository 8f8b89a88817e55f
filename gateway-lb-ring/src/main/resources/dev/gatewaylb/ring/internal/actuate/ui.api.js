// Calls to the endpoint that served the page.

const ENDPOINT = location.origin + location.pathname.replace(/\/ui$/, "");
const REFUSALS = {
  0: "The gateway asks you to sign in. Reload the page.", // The status of a redirect that is not followed.
  401: "You are not signed in (401). Reload the page to sign in.",
  403: "The gateway refused this (403). Your account lacks the right, or the XSRF-TOKEN cookie is missing or out of date.",
};

/** A GET, or with a body a POST. It fails with a message for the operator. */
export async function call(path, body) {
  const headers = { Accept: "application/json" };
  const request = { headers, cache: "no-store", redirect: "manual", signal: AbortSignal.timeout(30_000) };
  if (body) {
    Object.assign(request, { method: "POST", body: JSON.stringify(body) });
    headers["Content-Type"] = "application/json";
    // Spring Security's CSRF protection wants its cookie repeated in a header.
    const token = document.cookie.match(/(?:^|; )XSRF-TOKEN=([^;]+)/)?.[1];
    if (token) headers["X-XSRF-TOKEN"] = token;
  }
  const response = await fetch(ENDPOINT + path, request).catch(cause => {
    throw new Error("The gateway does not answer.", { cause });
  });
  const answer = await response.json().catch(() => null);
  if (!response.ok || !answer) throw new Error(REFUSALS[response.status] || answer?.message || `The gateway answered ${response.status}.`);
  return answer;
}
