-- Sends the requests of a file in turn, from a given line on. A line is a path and its headers, with tabs between.
local requests, position = {}, 0

function init(args)
  for line in io.lines(args[1]) do
    local path, headers = line:match("([^\t]*)\t(.*)")
    requests[#requests + 1] = "GET " .. path .. " HTTP/1.1\r\nHost: 127.0.0.1\r\n" .. headers:gsub("\t", "\r\n") .. "\r\n\r\n"
  end
  position = tonumber(args[2])
end

function request()
  position = position % #requests + 1
  return requests[position]
end

function done(summary, latency)
  local errors = summary.errors
  print(summary.requests, summary.duration, latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.status + errors.timeout)
end
