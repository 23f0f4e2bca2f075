-- Binds a key to a held request, if the book is as the decision saw it. It reserves nothing.
require_generation()
local client, version, holds, key_digest, hold, key_life, recent_ms = unpack(ARGV, 3, 9)
local key, recent = prefix .. 'key:' .. client .. ' ' .. key_digest, prefix .. 'held:' .. client
if not is_as_decided(client, version, holds) or redis.call('EXISTS', key) == 1 then
  return 'false'
end
redis.call('HINCRBY', prefix .. 'meta:' .. client, 'holds', 1)
redis.call('HSET', key, 'hold', hold)
redis.call('PEXPIRE', key, key_life)
redis.call('ZREMRANGEBYSCORE', recent, '-inf', '(' .. now)
redis.call('ZADD', recent, now + recent_ms, hold)
return 'true'
