-- For wrk: wrk -s load.lua URL -- FILE MODE. FILE holds whole HTTP requests, each ended by a zero byte.
--
-- In the mode `cycle` they are sent round and round. In the mode `test` they are the steps of one
-- test, and take {id} and {token} from the reply to the first. wrk keeps state by thread, so that
-- mode needs a thread for each connection.

local requests, place = {}, 1
passed, failed = 0, 0

local function cycle()
  place = place % #requests + 1
  return requests[place]
end

local sandbox = {}

local function step()
  return (requests[place]:gsub("{(%l+)}", sandbox))
end

local function take_reply(_, _, body)
  if place == 1 then
    sandbox = { id = body:match('"id":"(.-)"'), token = body:match('"token":"(.-)"') }
  elseif requests[place]:find("/outcome ", 1, true) then
    if body:find('^{"passed":true') then passed = passed + 1 else failed = failed + 1 end
  end
  place = place % #requests + 1
end

function init(args)
  for text in assert(io.open(args[1], "rb")):read("*a"):gmatch("(%Z+)%z") do
    requests[#requests + 1] = text
  end
  if args[2] == "test" then request, response = step, take_reply else request = cycle end
end

local threads = {}

function setup(thread)
  threads[#threads + 1] = thread
end

function done(summary)
  for _, thread in ipairs(threads) do
    passed, failed = passed + thread:get("passed"), failed + thread:get("failed")
  end
  local errors = summary.errors
  local broken = errors.connect + errors.read + errors.write + errors.timeout
  print(summary.requests, summary.duration, errors.status, broken, passed, failed)
end
