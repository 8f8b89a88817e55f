-- Sends the requests of one or more files. A line is a path and its headers, with tabs between.
-- What follows a form feed is the body of a POST.
-- The arguments: how many requests a turn has, the gateway's process id, then each file with the line to begin at.
-- The files take turns, in a new order each round, and each turn prints its file's number, its requests a second
-- and the microseconds of the gateway's CPU for each.
local ffi = require("ffi")
ffi.cdef([[
  typedef struct { long seconds, nanos; } moment;
  int clock_gettime(int clock, moment *now);
  int clock_getcpuclockid(int process, int *clock);
]])
local MONOTONIC, gateway_clock, moment = 1, ffi.new("int[1]"), ffi.new("moment")

local loads, turn_size, turn, sent, began, cpu_before = {}, nil, 1, 0, nil, nil

local function read(clock)
  assert(ffi.C.clock_gettime(clock, moment) == 0)
  return tonumber(moment.seconds) + tonumber(moment.nanos) / 1e9
end

local function now()
  return read(MONOTONIC), read(gateway_clock[0])
end

function init(args)
  turn_size = tonumber(args[1])
  assert(ffi.C.clock_getcpuclockid(tonumber(args[2]), gateway_clock) == 0)
  for at = 3, #args, 2 do
    local requests = {}
    for line in io.lines(args[at]) do
      local path, headers, body = line:match("([^\t]*)\t([^\f]*)\f?(.*)")
      local start = (body == "" and "GET " or "POST ") .. path .. " HTTP/1.1\r\nHost: 127.0.0.1\r\n"
      requests[#requests + 1] = start .. headers:gsub("\t", "\r\n") .. "\r\n\r\n" .. body
    end
    loads[#loads + 1] = { number = #loads, requests = requests, position = tonumber(args[at + 1]) }
  end
end

local function next_turn()
  local time, cpu = now()
  print("turn", loads[turn].number, turn_size / (time - began), (cpu - cpu_before) / turn_size * 1e6)
  began, cpu_before, sent, turn = time, cpu, 0, turn % #loads + 1
  if turn == 1 then
    for last = #loads, 2, -1 do
      local other = math.random(last)
      loads[last], loads[other] = loads[other], loads[last]
    end
  end
end

function request()
  if not began then
    began, cpu_before = now()
  end
  if sent == turn_size then
    next_turn()
  end
  sent = sent + 1
  local load = loads[turn]
  load.position = load.position % #load.requests + 1
  return load.requests[load.position]
end

function done(summary, latency)
  local errors = summary.errors
  print(summary.requests, summary.duration, latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.status + errors.timeout)
end
