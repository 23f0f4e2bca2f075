-- Gives each watched account one live process as its reconciler, and answers with the caller's own.
require_generation()
local watched, alive = prefix .. 'watched', prefix .. 'alive'
local me, life, action = ARGV[3], tonumber(ARGV[4]), ARGV[5]
redis.call('ZADD', alive, now + life, me)
redis.call('ZREMRANGEBYSCORE', alive, '-inf', now)
local living = {}
for _, process in ipairs(redis.call('ZRANGE', alive, 0, -1)) do
  living[process] = true
end

local mine, cursor = {}, '0'
local function adopt(client, owner)
  if not living[owner] then
    redis.call('HSET', watched, client, me)
    owner = me
  end
  if owner == me then
    mine[#mine + 1] = cjson.encode(client) .. ':' .. (redis.call('HGET', prefix .. 'meta:' .. client, 'version') or 0)
  end
end

if action == 'one' then
  redis.call('HSET', prefix .. 'meta:' .. ARGV[6], 'called_at', now)
  adopt(ARGV[6], redis.call('HGET', watched, ARGV[6]) or '')
else
  local page = redis.call('HSCAN', watched, ARGV[6], 'COUNT', 1000)
  local owners = page[2]
  cursor = page[1]
  for i = 1, #owners, 2 do
    adopt(owners[i], owners[i + 1])
  end
end
return '["' .. cursor .. '",{' .. table.concat(mine, ',') .. '}]'
