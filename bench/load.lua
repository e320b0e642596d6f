-- wrk posts the lines of a file round-robin, so that consecutive request bodies differ.
-- Arguments: the file, and optionally each connection's think time in milliseconds.

local requests = {}
local sent_count = 0

function init(args)
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["User-Agent"] = "retrial-bench/1.0"
  wrk.headers["Authorization"] = "Bearer a-credential-for-the-benchmark"
  for body in io.lines(args[1]) do
    table.insert(requests, wrk.format("POST", nil, nil, body))
  end
  if args[2] then
    delay = function() return tonumber(args[2]) end
  end
end

function request()
  sent_count = sent_count + 1
  return requests[sent_count % #requests + 1]
end

function done(summary)
  local errors = summary.errors
  io.write(string.format(
    '{"requests": %d, "seconds": %f, "status_errors": %d, "socket_errors": %d}\n',
    summary.requests, summary.duration / 1e6, errors.status,
    errors.connect + errors.read + errors.write))
end
