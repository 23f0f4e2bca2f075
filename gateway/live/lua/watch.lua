-- Gives each watched account one live process as its reconciler, and answers with the caller's own and its fair share.
require_generation()
local watched, alive = prefix .. 'watched', prefix .. 'alive'
local me, life, held, share_min, action = ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6]), ARGV[7]
redis.call('ZADD', alive, now + life, me)
redis.call('ZREMRANGEBYSCORE', alive, '-inf', now)
local processes, living = redis.call('ZRANGE', alive, 0, -1), {}
for _, process in ipairs(processes) do
  living[process] = true
end
-- The shares add up to all the accounts at least, so some process always has room for one with no owner.
local share = math.max(math.ceil(redis.call('HLEN', watched) / math.max(#processes, 1)), share_min)

local mine, cursor = {}, '0'
local function adopt(client, owner, has_room)
  if has_room and not living[owner] then
    redis.call('HSET', watched, client, me)
    owner, held = me, held + 1
  end
  if owner == me then
    mine[#mine + 1] = cjson.encode(client) .. ':' .. (redis.call('HGET', prefix .. 'meta:' .. client, 'version') or 0)
  end
end

if action == 'one' then
  redis.call('HSET', prefix .. 'meta:' .. ARGV[8], 'called_at', now)
  adopt(ARGV[8], redis.call('HGET', watched, ARGV[8]) or '', true)
elseif action == 'page' then
  local page = redis.call('HSCAN', watched, ARGV[8], 'COUNT', 1000)
  local owners = page[2]
  cursor = page[1]
  for i = 1, #owners, 2 do
    adopt(owners[i], owners[i + 1], held < share)
  end
else
  for i = 8, #ARGV do
    if redis.call('HGET', watched, ARGV[i]) == me then
      redis.call('HSET', watched, ARGV[i], '')
    end
  end
end
return '["' .. cursor .. '",' .. share .. ',{' .. table.concat(mine, ',') .. '}]'
