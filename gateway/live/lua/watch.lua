-- Gives each watched account one live process as its reconciler, and answers with the caller's own and its fair share.
require_generation()
local watched, me, share_min, action = prefix .. 'watched', ARGV[3], tonumber(ARGV[6]), ARGV[7]

-- Renews the caller's place in a roll, and gives who is in it and how many.
local function answer_roll(name, life)
  redis.call('ZADD', prefix .. name, now + life, me)
  redis.call('ZREMRANGEBYSCORE', prefix .. name, '-inf', now)
  local processes, present = redis.call('ZRANGE', prefix .. name, 0, -1), {}
  for _, process in ipairs(processes) do
    present[process] = true
  end
  return present, #processes
end

local living, living_count = answer_roll('alive', ARGV[4])
local takers, taker_count = answer_roll('fit', ARGV[5])
if taker_count == 0 then
  takers, taker_count = living, math.max(living_count, 1)
end
-- The shares add up to all the accounts at least, so some process always has room for one with no owner.
local share = math.max(math.ceil(redis.call('HLEN', watched) / taker_count), share_min)

local mine, cursor, room = {}, '0', 1
local function adopt(client, owner)
  if room > 0 and not living[owner] then
    redis.call('HSET', watched, client, me)
    owner, room = me, room - 1
  end
  if owner == me then
    mine[#mine + 1] = cjson.encode(client) .. ':' .. (redis.call('HGET', prefix .. 'meta:' .. client, 'version') or 0)
  end
end

if action == 'one' then
  redis.call('HSET', prefix .. 'meta:' .. ARGV[8], 'called_at', now)
  adopt(ARGV[8], redis.call('HGET', watched, ARGV[8]) or '')
elseif action == 'page' then
  local held, page = tonumber(ARGV[8]), redis.call('HSCAN', watched, ARGV[9], 'COUNT', 1000)
  local owners = page[2]
  cursor, room = page[1], takers[me] and share - held or 0
  for i = 1, #owners, 2 do
    adopt(owners[i], owners[i + 1])
  end
else
  for i = 8, #ARGV do
    if redis.call('HGET', watched, ARGV[i]) == me then
      redis.call('HSET', watched, ARGV[i], '')
    end
  end
end
return '["' .. cursor .. '",' .. share .. ',{' .. table.concat(mine, ',') .. '}]'
